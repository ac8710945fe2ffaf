"""Which nodes can be tested together, and how far apart they are."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from topolabel.base.grouping import grouped
from topolabel.model.burn_in import Plane, Subject

# From the widest switch group down to the rack. On the NVLink plane it is only the partition.
Home = tuple[str, ...]

USUAL_ROUNDS = 5
_ROUNDS_WHERE_PARTNERS_ARE_FEW = 8
_FEW_NODES = 12


class Shape(NamedTuple):
    """Of the tests. Pairs have the most like them to be held against, and leave the fewest suspects."""

    size: int = 2
    is_fixed: bool = False  # if not, an odd node makes a test of three
    whole_partitions: bool = False  # in the first round


class ClusterLayout:
    def __init__(self, subjects: Sequence[Subject], shape: Shape, has_separate_fabrics: bool = False) -> None:
        self.subjects = {subject.name: subject for subject in subjects}
        self.shape = shape
        paths = _paths(subjects)
        self.kinds = _kinds(subjects)
        self.homes: dict[Plane, dict[str, Home]] = {
            Plane.NVLINK: {each.name: (each.partition,) for each in subjects if each.partition},
            Plane.NETWORK: paths,
        }
        roots = Counter(path[0] for path in paths.values() if len(path) > 1)
        largest = max(roots, key=roots.__getitem__, default="")

        def fabric(name: str) -> tuple[str, str]:
            return self.kinds[name], paths[name][0] if has_separate_fabrics and len(paths[name]) > 1 else largest

        # The nodes of a circle can be in one test.
        self.circles: dict[Plane, list[list[str]]] = {
            Plane.NVLINK: list(grouped(self.homes[Plane.NVLINK], self.homes[Plane.NVLINK].__getitem__).values()),
            Plane.NETWORK: list(grouped(paths, fabric).values()),
        }
        self._sides: dict[str, Home] = {}
        for circle in self.circles[Plane.NETWORK]:
            has_several_leaves = len({paths[name][:-1] for name in circle} - {()}) > 1
            self._sides |= {name: (has_several_leaves and paths[name][:-1]) or paths[name] for name in circle}

    @property
    def most_rounds(self) -> int:
        is_usual = self.shape == Shape() and len(self.subjects) >= _FEW_NODES
        return USUAL_ROUNDS if is_usual else _ROUNDS_WHERE_PARTNERS_ARE_FEW

    def side(self, name: str) -> Home:
        """What it shares uplinks with: its leaf group, or its rack where no leaves tell racks apart."""
        return self._sides[name]

    def uses_uplinks(self, plane: Plane, nodes: Iterable[str]) -> bool:
        return plane is Plane.NETWORK and len(set(map(self.side, nodes))) > 1

    def distance(self, plane: Plane, nodes: Collection[str]) -> int:
        """How many tiers lie between them; 0 within a rack."""
        homes = {self.homes[plane][name] for name in nodes}
        return 0 if len(homes) == 1 else max(map(len, homes)) - shared_start(homes)


def shared_start(homes: Collection[Home]) -> int:
    shortest = min(map(len, homes))
    return next((tier for tier in range(shortest) if len({home[tier] for home in homes}) > 1), shortest)


def _paths(subjects: Sequence[Subject]) -> dict[str, Home]:
    """A tray whose cables differ from all its neighbours', or are not known, still belongs with its rack."""
    racks = grouped(subjects, lambda subject: subject.domain)
    cabling = {rack: Counter(each.switches for each in own if each.switches) for rack, own in racks.items()}

    def switches(subject: Subject) -> tuple[str, ...]:
        seen = cabling[subject.domain]
        is_odd = subject.domain and seen and seen[subject.switches] <= 1
        return seen.most_common(1)[0][0] if is_odd else subject.switches

    return {each.name: (*reversed(switches(each)), each.domain or "") for each in subjects}


def _kinds(subjects: Sequence[Subject]) -> dict[str, str]:
    """Other hardware has other speeds. A node whose product no source names is taken to be like most of its sort."""
    kinds: dict[str, str] = {}
    for in_a_rack, own in grouped(subjects, lambda subject: bool(subject.domain or subject.partition)).items():
        products = Counter(each.product for each in own if each.product)
        usual = max(products, key=products.__getitem__, default="tray" if in_a_rack else "host")
        kinds |= {each.name: each.product or usual for each in own}
    return kinds
