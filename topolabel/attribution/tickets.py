"""What a repair ticket needs: where the part sits, and what it is called."""

from topolabel.attribution.candidate import Candidate
from topolabel.attribution.case import Case
from topolabel.model.cables import Cable
from topolabel.model.evidence import EvidenceSource
from topolabel.model.verdict import RepairTicket
from topolabel.topology.links import health


def ticket_for(case: Case, candidate: Candidate) -> RepairTicket:
    node = case.topology.nodes.get(candidate.node or "")
    tray = node.tray if node else None
    cable = _as_reported(candidate) or (_cable(case, candidate) if candidate.kind == "ib-port" else None)
    return RepairTicket(
        chassis_serial=tray.chassis if tray else None,
        slot=tray.slot if tray else None,
        tray_index=tray.tray_index if tray else None,
        gpu_uuid=_gpu_uuid(case, candidate) if candidate.gpu else None,
        switch=cable.switch if cable else None,
        port=cable.port if cable else None,
    )


def _gpu_uuid(case: Case, candidate: Candidate) -> str | None:
    """The kernel's word from the job's own time is best, since the GPU may have been replaced since."""
    part = candidate.node, candidate.gpu
    told = (event.fields.get("uuid") for event in case.tagged("identity") if (event.node, event.gpu) == part)
    node = case.topology.nodes.get(candidate.node or "")
    listed = (gpu.uuid for gpu in (node.gpus if node else ()) if gpu.pci == candidate.gpu)
    return next(told, None) or next(listed, None)


def _as_reported(candidate: Candidate) -> Cable | None:
    """UFM and the counters name the switch's end as it was, which a later scan may not."""
    if candidate.rule.tag == "fabric-switch-failed":
        return Cable(switch=candidate.switch)
    for event in (*candidate.events, *candidate.corroboration):
        if event.source in (EvidenceSource.UFM, EvidenceSource.LINKS) and "switch" in event.fields:
            port = event.fields.get("port", "")
            return Cable(switch=event.fields["switch"], port=int(port) if port.isdecimal() else None)
    return None


def _cable(case: Case, candidate: Candidate) -> Cable | None:
    """A scan from after the fault lacks the cable, but its neighbours show where it was."""
    snapshot, part = case.topology.snapshot, (candidate.node, candidate.device)
    if not snapshot or None in part:
        return None
    present = (cable for cable in snapshot.cables if (cable.node, cable.adapter) == part)
    if cable := next(present, None):
        return cable
    missing = (fault.cable for fault in health.by_neighbours(snapshot))
    return next((cable for cable in missing if (cable.node, cable.adapter) == part), None)
