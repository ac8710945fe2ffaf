"""Two small racks on a real API server, with one cordoned node."""

from tests.support import RACK_A, RACK_B
from topolabel.model.label_keys import GPU_CLIQUE


def prepare(folder, request):
    kube, racks = request.getfixturevalue("kube"), {"a01": RACK_A, "a02": RACK_B}
    trays = {f"{rack}-c0{tray}": {GPU_CLIQUE: f"{domain}.1"} for rack, domain in racks.items() for tray in range(1, 6)}
    kube.add_nodes(trays, gpus=4)
    kube.api("PATCH", "/api/v1/nodes/a02-c05", {"spec": {"unschedulable": True}})
