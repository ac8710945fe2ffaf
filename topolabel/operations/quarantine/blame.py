"""Notes on each node that a verdict blames that it does, for the controller's quarantine."""

import time

from topolabel.clients import kubernetes
from topolabel.clients.http import HttpError
from topolabel.clients.kubernetes import Kubernetes
from topolabel.model import label_keys as keys
from topolabel.model.snapshot import Snapshot
from topolabel.model.verdict import Verdict
from topolabel.store import blame
from topolabel.store.blame import StoredBlame
from topolabel.topology.racks import Racks
from topolabel.views import verdict_data


def publish(client: Kubernetes, verdict: Verdict, snapshot: Snapshot | None) -> None:
    faults = sorted(verdict_data.to_faults(verdict, Racks.of(snapshot)), key=lambda fault: fault.time)
    for node, fault in {fault.node: fault for fault in faults if fault.node and fault.blames_its_node}.items():
        text = blame.dumps(StoredBlame(fault=fault, reached=time.time()))
        try:
            body = {"metadata": {"annotations": {keys.BLAMED: text}}}
            client.call("PATCH", kubernetes.path(kubernetes.NODES, node), body, metadata=True)
        except HttpError as error:
            if error.status != 404:  # a node that is gone takes no job
                raise
