"""Sources, logs and burn-ins may each spell a node otherwise than its scheduler does."""

from collections.abc import Iterable, Mapping

from topolabel.base.clock import now
from topolabel.base.grouping import grouped
from topolabel.model.burn_in_record import BurnInRecord
from topolabel.model.nodes import Node
from topolabel.model.snapshot import Snapshot
from topolabel.operations.quarantine.contract import SchedulerState


def with_scheduler_names(snapshot: Snapshot, state: SchedulerState) -> list[Node]:
    nodes = snapshot.spelled_as({*state.standings, *state.names}).nodes
    return [
        node if node.name in state.standings else node._replace(name=state.names.get(node.name, node.name))
        for node in nodes
    ]


def scheduler_names(spellings: Iterable[str], state: SchedulerState) -> dict[str, str]:
    """By spelling. One node may be there under the scheduler's name and under another."""
    names = {name: name for name in spellings}
    if others := [name for name in names if name not in state.standings]:
        nodes = with_scheduler_names(Snapshot(taken_at=now(), nodes=tuple(map(Node, others))), state)
        names |= zip(others, (node.name for node in nodes), strict=True)
    return names


def by_scheduler_name(records: Mapping[str, BurnInRecord], state: SchedulerState) -> dict[str, BurnInRecord]:
    names = scheduler_names(records, state)
    return {
        name: BurnInRecord.joined([records[each] for each in spellings]) if spellings[1:] else records[spellings[0]]
        for name, spellings in grouped(records, names.__getitem__).items()
    }
