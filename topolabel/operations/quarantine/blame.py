"""Notes on each node that a verdict blames that it does, for the controller's quarantine."""

import math
import time
from collections.abc import Iterable

from topolabel.base.errors import InputError
from topolabel.clients import kubernetes
from topolabel.clients.kubernetes import Kubernetes
from topolabel.model import label_keys as keys
from topolabel.model.faults import Fault
from topolabel.model.kube_node import KubeNode
from topolabel.store import blame
from topolabel.store.blame import StoredBlame


def publish(client: Kubernetes, faults: Iterable[Fault]) -> None:
    """It can be repeated: a node keeps the blame that it has, unless the new one is for a later fault."""
    in_order = sorted(faults, key=lambda fault: fault.time)
    for name, fault in {fault.node: fault for fault in in_order if fault.node and fault.blames_its_node}.items():
        url = kubernetes.path(kubernetes.NODES, name)
        node = client.get(url, metadata=True)  # one that is gone takes no job
        if node and fault.time > _time_of_its_blame(KubeNode.of(node)):
            text = blame.dumps(StoredBlame(fault=fault, reached=time.time()))
            client.call("PATCH", url, {"metadata": {"annotations": {keys.BLAMED: text}}}, metadata=True)


def _time_of_its_blame(node: KubeNode) -> float:
    try:
        return blame.loads(node.annotations.get(keys.BLAMED, ""), node.name).fault.time
    except InputError:
        return -math.inf
