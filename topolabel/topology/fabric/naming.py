"""Names for switch groups that stay put while cables, hosts and switches come and go."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from topolabel.base.hostlist import natural_key

_WORD = re.compile(r"[A-Za-z]{3,}")
_NUMBER = re.compile(r"[0-9]+")
_DIGITS_AS_ZERO = str.maketrans("123456789", "0" * 9)
_GUID = re.compile(r"[0-9a-f]{16}$")


def name_shape(name: str) -> str:
    """The words of a name without its rack and number: IBLEAF for A09-P1-IBLEAF-04-04."""
    return "-".join(_WORD.findall(_GUID.sub("", name)))


def name_pattern(host: str) -> str:
    """What hosts of one kind have in common: a#-c# for a02-c01."""
    return _NUMBER.sub("#", host.partition(".")[0].casefold())


def group_name(switch_names: Sequence[str]) -> str:
    """The first switch of the commonest kind, so that a stray management switch lends no name."""
    if len({name.translate(_DIGITS_AS_ZERO) for name in switch_names}) == 1:
        return min(switch_names)  # the usual case, and much the quickest
    shapes = [name_shape(name) for name in switch_names]
    counts = Counter(shapes)
    most = max(counts.values())
    usual = (name for name, shape in zip(switch_names, shapes, strict=True) if counts[shape] == most)
    return min(usual, key=natural_key)


def siblings(names: Iterable[str]) -> dict[tuple[str, str], set[str]]:
    """Sets of names that differ in one number alone, such as leaf-a02-r0 to leaf-a02-r3."""
    series: dict[tuple[str, str], set[str]] = {}
    for name in names:
        for number in _NUMBER.finditer(name):
            series.setdefault((name[: number.start()], name[number.end() :]), set()).add(name)
    return series


def remembered_names(paths: Mapping[str, Sequence[str]], old_paths: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """New name -> old name, for each group that holds mostly the nodes that an old one held.

    A name that is in use on both sides stays, so two groups never trade names or end up with one.
    """
    shared: Counter[tuple[str, str]] = Counter()
    sizes: Counter[str] = Counter()
    old_sizes: Counter[str] = Counter()
    for (path, old_path), count in Counter(
        (tuple(path), tuple(old_paths[node])) for node, path in paths.items() if old_paths.get(node)
    ).items():
        for pair in zip(path, old_path, strict=False):
            shared[pair] += count
        sizes.update(dict.fromkeys(path, count))
        old_sizes.update(dict.fromkeys(old_path, count))
    in_use = {name for path in paths.values() for name in path}
    renames: dict[str, str] = {}
    for (name, old), count in sorted(shared.items()):
        if 2 * count > max(sizes[name], old_sizes[old]) and not {old} & in_use and name not in old_sizes:
            renames[name] = old
            in_use.add(old)
    return renames
