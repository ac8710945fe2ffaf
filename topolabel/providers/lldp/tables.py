"""Tables of neighbours as a reading. They become switches in the merge, since they may come from many files."""

from collections.abc import Sequence

from topolabel.model.neighbours import NeighbourTable
from topolabel.model.nodes import Node
from topolabel.model.readings import Aspect, Reading, Trust


def reading(source: str, tables: Sequence[NeighbourTable]) -> Reading:
    """A host that shows no neighbour is still named, or it would vanish without a word."""
    return Reading(
        source=source,
        trust=Trust.LABEL,
        covers=frozenset({Aspect.SWITCHES}),
        neighbours=tables,
        nodes=[Node(table.owner) for table in tables if not table.neighbours],
        is_incidental=True,
    )
