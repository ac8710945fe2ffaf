"""Two trays on a real API server, as the GPU Operator labels them."""

from tests.support import RACK_A
from topolabel.model.label_keys import GPU_CLIQUE, GPU_PRODUCT


def prepare(folder, request):
    labels = {GPU_CLIQUE: f"{RACK_A}.1", GPU_PRODUCT: "NVIDIA-GB200"}
    request.getfixturevalue("kube").add_nodes(dict.fromkeys(("a01", "a02"), labels))
