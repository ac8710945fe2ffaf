"""Tables of neighbours as a reading. They become switches in the merge, since they may come from many files."""

from collections.abc import Sequence

from topolabel.model.neighbours import NeighbourTable
from topolabel.model.readings import Aspect, Reading, Trust


def reading(source: str, tables: Sequence[NeighbourTable]) -> Reading:
    return Reading(source=source, trust=Trust.LABEL, covers=frozenset({Aspect.SWITCHES}), neighbours=tables)
