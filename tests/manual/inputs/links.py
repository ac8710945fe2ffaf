"""A later scan of the example cluster, in which a cable was moved and a host is off."""

from topolabel.demo import dumps
from topolabel.demo.cluster import example


def prepare(folder, request):
    cluster = example()
    cluster.unplug("r002-c05 mlx5_1")
    cluster.add_adapter("r002-c05", "mlx5_1", "leaf-r002-2")
    for rail in range(4):
        cluster.unplug(f"r004-c09 mlx5_{rail}")
    (folder / "later.txt").write_text(dumps.ibnetdiscover(cluster))
