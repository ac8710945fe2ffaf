"""What each program that reports on links would print for the example cluster, with one fault each."""

import json

from tests import link_forms
from tests.support import save
from topolabel.demo import dumps
from topolabel.demo.cluster import example


def prepare(folder, request):
    cluster = example()
    _, leaf = link_forms.ends(cluster, "r001-c04 mlx5_2")
    for clock, count in (("0900", 12), ("0915", 912)):
        save(folder, f"errors-{clock}.txt", link_forms.ibqueryerrors({leaf: {"SymbolErrorCounter": count}}, True))

    hosts = [f"r001-c0{number}" for number in range(1, 5)]
    (folder / "mlxlink").mkdir()
    outputs = (link_forms.mlxlink(), link_forms.mlxlink(width="2x"), "", link_forms.mlxlink())
    for host, output in zip(hosts, outputs, strict=True):
        save(folder / "mlxlink", f"{host}-mlx5_0.json", output)

    states = dict.fromkeys(hosts, link_forms.nvlink_states())
    states |= {hosts[1]: link_forms.nvlink_states({(2, 7): "<inactive>"}), hosts[3]: link_forms.nvlink_states(gpus=3)}
    save(folder, "nvlink.txt", dumps.behind_pdsh(states.items()))

    event = link_forms.ufm_event("Link went down", "10:00", link_forms.ends(cluster, "r003-c02 mlx5_1"))
    save(folder, "events.json", json.dumps([event]))
