"""In Slurm a hold is a drain whose reason starts `topolabel:`. Running jobs finish."""

from collections import Counter
from collections.abc import Collection

from topolabel.base.document import Document
from topolabel.base.errors import InputError, SourceError
from topolabel.clients import slurm as scontrol
from topolabel.model.quarantine import Standing, Step
from topolabel.operations.quarantine.contract import SchedulerState, still_fits
from topolabel.providers.schedulers.slurm import shown
from topolabel.providers.schedulers.slurm.records import NodeRecord
from topolabel.store import marks

REASON_PREFIX = "topolabel:"
# slurmctld sets these itself, and may return such a node by itself.
_SLURMS_OWN_REASONS = ("Not responding", "Node unexpectedly rebooted")


class SlurmScheduler:
    def state(self) -> SchedulerState:
        return state_of(records_in(scontrol.show_all_nodes()))

    def carry_out(self, step: Step) -> bool:
        """Slurm has no conditional update, so the node is read again just before."""
        record = records_in(scontrol.show_node(step.node))[0]
        if not still_fits(step, standing_of(record)):
            return False
        settings = {"take": ["State=DRAIN", f"Reason={REASON_PREFIX} {step.reason}"], "release": ["State=RESUME"]}
        comment = marks.put(record.comment or "", step.mark)
        scontrol.update_node(step.node, *settings.get(step.action, ()), f"Comment={comment}")
        return True


def state_of(records: Collection[NodeRecord]) -> SchedulerState:
    uses = Counter(record.host_name for record in records)
    return SchedulerState(
        standings={record.name: standing_of(record) for record in records},
        names={each.host_name: each.name for each in records if each.host_name and uses[each.host_name] == 1},
        comments={record.name: record.comment or "" for record in records},
    )


def records_in(text: str) -> list[NodeRecord]:
    try:
        records = shown.read(Document(name="scontrol show nodes", text=text))
    except InputError as error:
        raise SourceError(str(error)) from None
    if not records:
        raise SourceError(f"Slurm lists no nodes: scontrol printed {text.strip()[:100]!r}")
    return records


def standing_of(record: NodeRecord) -> Standing:
    """Some releases go on showing a reason after RESUME, so the state decides whether there is a hold."""
    standing, reason = Standing(mark=marks.find(record.comment or "")), record.reason or ""
    is_drained = not record.state.isdisjoint({"DRAIN", "DRAINED", "DRAINING"})
    if is_drained and reason.startswith(REASON_PREFIX):
        return standing._replace(our_reason=reason.removeprefix(REASON_PREFIX).strip())
    is_down_on_purpose = "DOWN" in record.state and not reason.startswith(_SLURMS_OWN_REASONS)
    if is_drained or is_down_on_purpose or not record.state.isdisjoint({"FAIL", "FAILING", "FUTURE"}):
        return standing._replace(their_reason=reason or "no reason given")
    return standing
