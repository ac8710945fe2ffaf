"""Slurm host lists. No library both folds and expands them the way Slurm does."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import product
from math import prod

from topolabel.base.errors import InputError, LimitError

MAX_HOSTS = 1_000_000
MAX_LENGTH = 100 * MAX_HOSTS
DIGITS = "0123456789"
_MAX_DIGITS = 18  # longer numbers overflow in Slurm

_ITEM = re.compile(r"(?:[^,\s\[\]]+|\[[^\[\]]*\])+")
_BRACKET = re.compile(r"\[([^\[\]]*)\]")
_RANGE = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")
_NUMBER = re.compile(r"([0-9]+)")
HOST_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}"
_HOST = re.compile(HOST_NAME)


def is_host_name(name: str) -> bool:
    """Whether the name is safe in a config file and on a command line."""
    return _HOST.fullmatch(name) is not None


def are_host_names(names: Collection[str]) -> bool:
    """The same test for many names in one pass."""
    joined = " ".join([*names, ""])
    return joined.count(" ") == len(names) and re.fullmatch(f"(?:{HOST_NAME} )*+", joined) is not None


def check_host_names(names: Iterable[str]) -> None:
    """For a validator of a request."""
    for name in names:
        if not is_host_name(name):
            raise ValueError(f"{name[:80]!r} is not a host name: it may hold only letters, digits, _, . and -")


def natural_key(name: str) -> tuple[str, str]:
    """Orders leaf2 before leaf10."""
    parts = _NUMBER.split(name)
    parts[1::2] = [number.zfill(20) for number in parts[1::2]]
    return "".join(parts), name


def ordered(names: Iterable[str]) -> list[str]:
    """By stem, then by the number at the end."""
    unique = sorted(dict.fromkeys(names))  # a set would shuffle input that is usually in order already
    unique.sort(key=len)
    unique.sort(key=lambda name: name.rstrip(DIGITS))
    return unique


def fold(names: Iterable[str]) -> str:
    """`n1,n2,n3` as `n[1-3]`. Only the trailing number is folded, and padding is kept apart."""
    items: list[str] = []
    numbers_by_stem: dict[str, list[str]] = {}
    for name in set(names):
        stem = name.rstrip(DIGITS)
        numbers_by_stem.setdefault(stem, []).append(name[len(stem) :])
    for stem, numbers in numbers_by_stem.items():
        ranges, singles = _ranges(frozenset(numbers)) if stem else ("", numbers)
        items += [stem + number for number in singles]
        if ranges:
            items.append(f"{stem}[{ranges}]")
    return ",".join(sorted(items))


@lru_cache(maxsize=256)  # every rack has the same tray numbers
def _ranges(endings: frozenset[str]) -> tuple[str, Collection[str]]:
    """The ranges, and the endings that must be written out."""
    numbers = sorted(ending for ending in endings if 0 < len(ending) <= _MAX_DIGITS)
    if len(numbers) < 2:
        return "", endings
    runs: list[list[str]] = []
    following = None
    for number in sorted(numbers, key=len):
        if number == following:
            runs[-1][1] = number
        else:
            runs.append([number, number])
        # The lower bound sets the width of a whole range.
        following = str(int(number) + 1).zfill(len(runs[-1][0]))
    return ",".join(first if first == last else f"{first}-{last}" for first, last in runs), endings.difference(numbers)


def brief(names: Iterable[str], limit: int = 160) -> str:
    """A host list for a message: cut short, with a count, when it is long."""
    unique = set(names)
    folded = fold(unique)
    if len(folded) <= limit:
        return folded
    return f"{fold(ordered(unique)[:5])} and {len(unique) - 5} more" if len(unique) > 5 else folded


def expand(text: str) -> list[str]:
    """The hosts of a list, in order, repeats included."""
    if re.search(r"[\[\]]", _BRACKET.sub("", text)):
        raise InputError(f"unbalanced brackets in host list {text[:80]!r}")
    hosts: list[str] = []
    length = 0
    for item in _ITEM.findall(text):
        parts = _BRACKET.split(item)
        brackets = [_parse_ranges(part, item) for part in parts[1::2]]
        count = prod(sum(len(numbers) for numbers, _ in bracket) for bracket in brackets)
        length += count * sum(map(len, parts[::2]))
        if len(hosts) + count > MAX_HOSTS or length > MAX_LENGTH:
            raise LimitError(f"host list {text[:80]!r} expands past the limit of {MAX_HOSTS:,} hosts")
        choices = [[part] for part in parts]
        choices[1::2] = [[str(n).zfill(width) for run, width in bracket for n in run] for bracket in brackets]
        hosts.extend(map("".join, product(*choices)))
    return hosts


def check_total(texts: Iterable[str], limit: int) -> None:
    """Refuses lists that together pass the limit, without expanding any. A malformed one counts for nothing."""
    total = 0
    for item in (item for text in texts for item in _ITEM.findall(text)):
        with suppress(InputError):
            brackets = [_parse_ranges(part, item) for part in _BRACKET.findall(item)]
            total += prod(sum(len(numbers) for numbers, _ in bracket) for bracket in brackets)
        if total > limit:
            raise LimitError(f"its host lists pass the limit of {limit:,} hosts")


class Budget:
    """Holds a whole file, not just each of its lists, to a limit."""

    def __init__(self, hosts: int = MAX_HOSTS) -> None:
        self.limit = hosts
        self.used = 0
        self._seen: dict[str, tuple[str, ...]] = {}

    def expand(self, text: str) -> tuple[str, ...]:
        """A list that repeats, as a job's does for each of its steps, is stored and counted once."""
        if text not in self._seen:
            self._seen[text] = tuple(expand(text))
            self.used += len(self._seen[text])
        if self.used > self.limit:
            raise LimitError(f"its host lists pass the limit of {self.limit:,} hosts")
        return self._seen[text]


def _parse_ranges(inside: str, item: str) -> list[tuple[range, int]]:
    ranges = []
    for part in inside.split(","):
        match = _RANGE.fullmatch(part.strip())
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise InputError(f"bad range {part[:40]!r} in host list {item[:80]!r}; write it as n[01-18,20]")
        ranges.append((range(int(match[1]), int(match[2] or match[1]) + 1), len(match[1])))
    return ranges
