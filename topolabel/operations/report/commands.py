"""The quarantine's steps as a scheduler's own commands. What they take, `topolabel quarantine` knows as its own."""

from collections.abc import Sequence

from topolabel.base import hostlist
from topolabel.base.terminal import printable
from topolabel.model import label_keys as keys
from topolabel.model.quarantine import Mark, SchedulerName, Step
from topolabel.operations.quarantine.contract import SchedulerState
from topolabel.operations.quarantine.slurm import REASON_PREFIX
from topolabel.store import marks

Command = Sequence[str]
_TAINT = f"{keys.QUARANTINE}:NoSchedule"


def can_name(node: str) -> bool:
    """Quotes keep a name from the shell, but not from the tool: to scontrol, `a,b` and `ALL` are many nodes."""
    return hostlist.is_host_name(node) and node.upper() != "ALL"


def note_for(scheduler: SchedulerName, step: Step, state: SchedulerState) -> str | None:
    """The annotation, or Slurm's Comment if that is to change. Nodes with one reason and one note share a command."""
    mark: Mark | None = step.mark if step.mark and (step.mark.fault_time or step.mark.burn_in_time) else None
    if scheduler == "kubernetes":
        return marks.put(step.reason, mark)
    comment = state.comments.get(step.node)
    # A comment that is not known, or cannot be typed again, is left as it is.
    if comment is None or printable(comment) != comment or not (mark or marks.find(comment)):
        return None
    return marks.put(comment, mark)


def to_take(scheduler: SchedulerName, nodes: Sequence[str], reason: str, note: str | None) -> list[Command]:
    if scheduler == "kubernetes":
        return [
            ["kubectl", "annotate", "--overwrite", "nodes", *nodes, f"{keys.QUARANTINE}={note}"],
            ["kubectl", "taint", "--overwrite", "nodes", *nodes, _TAINT],
        ]
    comment = [] if note is None else [f"Comment={note}"]
    return [[*_update(nodes), "State=DRAIN", f"Reason={REASON_PREFIX} {reason}", *comment]]


def to_release(scheduler: SchedulerName, nodes: Sequence[str]) -> list[Command]:
    if scheduler == "kubernetes":
        return [["kubectl", "taint", "nodes", *nodes, f"{_TAINT}-"]]
    return [[*_update(nodes), "State=RESUME"]]


def _update(nodes: Sequence[str]) -> list[str]:
    return ["scontrol", "update", f"NodeName={hostlist.fold(nodes)}"]
