"""Notes on a node what verdicts and burn-ins say of it, for the controller's quarantine."""

import threading
import time
from collections.abc import Callable, Iterable
from functools import partial

from topolabel.base.errors import InputError
from topolabel.clients import kubernetes
from topolabel.clients.kubernetes import Kubernetes
from topolabel.model import label_keys as keys
from topolabel.model.burn_in_record import BurnInRecord
from topolabel.model.faults import Fault
from topolabel.model.kube_node import KubeNode
from topolabel.store import blame
from topolabel.store.blame import StoredBlame

_one_writer = threading.Lock()  # verdicts and burn-ins share the annotation, and come from different threads


def publish(client: Kubernetes, faults: Iterable[Fault]) -> None:
    """It can be repeated: a node keeps the blame that it has, unless the new one is for a later fault."""
    in_order = sorted(faults, key=lambda fault: fault.time)
    for name, fault in {fault.node: fault for fault in in_order if fault.node and fault.blames_its_node}.items():
        _change(client, name, partial(_with_fault, fault))


def publish_burn_ins(client: Kubernetes, name: str, record: BurnInRecord | None) -> None:
    _change(client, name, lambda old: old._replace(burn_in=record))


def noted_on(node: KubeNode) -> StoredBlame:
    """One that is damaged counts as none, and so is written again."""
    try:
        text = node.annotations.get(keys.BLAMED)
        return blame.loads(text, node.name) if text else StoredBlame()
    except InputError:
        return StoredBlame()


def _with_fault(fault: Fault, old: StoredBlame) -> StoredBlame:
    return old if old.fault and old.fault.time >= fault.time else old._replace(fault=fault, reached=time.time())


def _change(client: Kubernetes, name: str, changed: Callable[[StoredBlame], StoredBlame]) -> None:
    url = kubernetes.path(kubernetes.NODES, name)
    with _one_writer:
        if not (node := client.get(url, metadata=True)):  # one that is gone takes no job
            return
        old = noted_on(KubeNode.of(node))
        if (new := changed(old)) != old:
            text = blame.dumps(new) if new.fault or new.burn_in else None
            client.call("PATCH", url, {"metadata": {"annotations": {keys.BLAMED: text}}}, metadata=True)
