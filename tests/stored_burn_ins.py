"""Burn-ins' results, put into a database as a run leaves them."""

from topolabel.model.burn_in import BurnInFault, NodeResult, Plane, Result
from topolabel.store.burn_in_results import BurnInResults
from topolabel.store.database import Database

NVLINK, NETWORK = Plane
SLOW = "588.1 GB/s beside a good partner, where its like reach 840.0"


def tray_fault(node, time, plane=NVLINK, evidence=SLOW):
    return BurnInFault(
        kind="compute-tray",
        plane=plane,
        part=f"compute tray {node}",
        action=f"Repair {node}.",
        evidence=evidence,
        nodes=[node, "partner"],
        node=node,
        time=time,
    )


def switch_fault(nodes, time, domain=None, kind="switch-tray"):
    return BurnInFault(
        kind=kind,
        plane=NETWORK if kind == "ib-switch" else NVLINK,
        part=f"the {kind} of {nodes[0]}'s rack",
        action="Check the rack's switches.",
        evidence="every pair is slow",
        nodes=list(nodes),
        domain=domain,
        time=time,
    )


class BurnIns:
    def __init__(self, path):
        self.store = BurnInResults(Database(str(path)))

    def fail(self, node, time, plane=NVLINK, **more):
        result = NodeResult(node=node, result=Result.FAIL, reason="ThresholdViolation", time=time - 0.5)
        self.store.add([result], [tray_fault(node, time, plane, **more)])

    def passes(self, nodes, time, planes=(NVLINK, NETWORK)):
        self.store.add([NodeResult(node=node, result=Result.PASS, planes=planes, time=time) for node in nodes], [])

    def inconclusive(self, nodes, time, faults=()):
        self.store.add(
            [NodeResult(node=node, result=Result.INCONCLUSIVE, reason="SharedFault", time=time) for node in nodes],
            faults,
        )
