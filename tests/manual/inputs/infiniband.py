"""Scans of two small racks, each with one thing amiss."""

from tests.support import save
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster


def prepare(folder, request):
    nameless = Cluster(2, trays=4, rails=1)
    nameless.forget_name("r002-c04 mlx5_0")
    with_storage = Cluster(2, trays=4, rails=2)
    with_storage.add_switch("storage-1")
    for host in with_storage.hosts:
        with_storage.add_adapter(host, "mlx5_8", "storage-1")
    miswired = Cluster(2, trays=4, rails=2)
    miswired.unplug("r001-c03 mlx5_1")
    miswired.cable(miswired.devices["r001-c03 mlx5_1"], miswired.devices["leaf-r002-1"])
    for name, cluster in {"nameless": nameless, "with-storage": with_storage, "miswired": miswired}.items():
        save(folder, f"{name}.txt", dumps.ibnetdiscover(cluster))
