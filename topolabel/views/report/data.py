"""The report as JSON. A part that is not known is null."""

from typing import Any

from topolabel.base.clock import stamp
from topolabel.topology.capacity import SEGMENT_SIZES, RackCapacity
from topolabel.views.report import words
from topolabel.views.report.content import DatedChange, Failures, Loss, Report


def to_data(report: Report) -> dict[str, Any]:
    changes, offenders, racks = report.changes, report.offenders, report.racks
    return {
        "since": stamp(report.since),
        "until": stamp(report.until),
        "scheduler": report.scheduler,
        "to_do": [advice._asdict() | {"commands": words.commands(advice)} for advice in report.to_do],
        "changes": changes and list(map(_change, changes)),
        "failures": report.failures and _failures(report.failures),
        "offenders": offenders and [offender._asdict() for offender in offenders],
        "fits": racks and list(map(_rack, racks)),
        "burn_in": report.burn_in and report.burn_in._asdict(),
        "not_known": [gap._asdict() for gap in report.gaps],
    }


def _change(change: DatedChange) -> dict[str, Any]:
    return {"time": stamp(change.time), "code": change.code, "nodes": change.nodes, "message": change.message}


def _failures(failures: Failures) -> dict[str, Any]:
    return _loss(failures.total) | {
        "parts": [
            {key: value for key, value in part._asdict().items() if key != "loss"} | _loss(part.loss)
            for part in failures.parts
        ],
        "classes": [{"class": name} | _loss(loss) for name, loss in failures.classes],
        "stopped": failures.stopped,
    }


def _loss(loss: Loss) -> dict[str, Any]:
    return {"jobs": loss.jobs, "node_hours": round(loss.node_hours, 2), "last_ended": stamp(loss.last_ended)}


def _rack(rack: RackCapacity) -> dict[str, Any]:
    return {
        "rack": rack.rack,
        "trays": rack.trays,
        "healthy": rack.healthy,
        "free": words.free_trays(rack),
        "segments": {str(size): rack.segments(size) for size in SEGMENT_SIZES},
    }
