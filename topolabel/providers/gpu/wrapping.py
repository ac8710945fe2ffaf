"""Joins the lines of a GPU reading that a narrow terminal has wrapped. Left apart, these would name clique 327:

    a02-c01: 00000008:01:00.0, Completed, Success, 3f2a9c1e-7b4d-4e8a-9c21-5d6e7f8a9b0c, 327
    66

The rows of a clean file all have one width too, so it takes a value cut in two to show the wrapping.
"""

import re
from collections import Counter
from itertools import islice, pairwise

from topolabel.base import table
from topolabel.providers.gpu.gpu_state import UUID

# A blank line, a host's prefix, an indented field or the title of a GPU.
_START = r"[ \t]*+(?:\n|\Z)|[\w.\-\[\],@]++:\s|[ \t]{2,}+[^:\s]|\t|GPU [0-9]"
_START_OF_LINE = re.compile(_START)
_ODD_BREAK = re.compile(rf"\n(?!{_START})")
_ABOUT_GPUS = re.compile(r"-[0-9a-fA-F]{4}-")
_VALUE = re.compile(
    rf"{UUID}|Completed|Success|In Progress|Not S(?:tarted|upported)|N/A|(?:Unh|H)ealthy|Cluster[Uu]\w+|[Cc]liqueId"
    r"|fabric\.(?i:clusteruuid|cliqueid|state|status|health(?:\.summary|\.bandwidth)?)|</?\w+>"
)
_BEFORE_A_CLIQUE = re.compile(rf"(?:{UUID}[,.\s]*+|Clique ?Id *: *)(?P<digits>[0-9]*+)$")
_REST_OF_A_CLIQUE = re.compile(r"[ .]?(?P<digits>[0-9]++)(?: *$| \[|, [A-Z])")
_MOST_CLIQUE_DIGITS = 5
_SHAPES = str.maketrans(dict.fromkeys("0123456789abcdefABCDEF", "0"))
_REACH = 80  # characters on each side of a break
_SCROLLBACK = 2**20  # characters; more than a terminal keeps
_MOST_BREAKS = 2000


def wrapped_at(text: str) -> int | None:
    """The terminal's width, or None if no value is cut."""
    if not _ABOUT_GPUS.search(text, 0, _SCROLLBACK // 16):
        return None
    widths: Counter[int] = Counter()
    for found in islice(_ODD_BREAK.finditer(text, 0, _SCROLLBACK), _MOST_BREAKS):
        start = text.rfind("\n", 0, found.start()) + 1
        line, following = text[start : found.start()], text[found.end() : found.end() + _REACH].partition("\n")[0]
        # If the GPU before printed the same, this row is whole, and what follows is an exit status or a count.
        if not text.endswith(f"{line[-12:]}\n", 0, start) and _is_cut(line, following):
            widths[len(line)] += 1
    return max(widths, key=lambda width: (widths[width], width), default=None)


def rejoined(text: str, width: int) -> str:
    """Blank lines stand in for those that were joined, so that errors give the file's own line numbers."""
    pieces = text.split("\n")
    lines = [[pieces[0]]]
    for line, following in pairwise(pieces):
        if _is_cut(line, following) or (len(line) == width and not _starts_a_line(following, lines[-1][0])):
            lines[-1].append(following)
        else:
            lines.append([following])
    return "".join("".join(own) + "\n" * len(own) for own in lines)


def _starts_a_line(line: str, earlier_line: str) -> bool:
    return bool(_START_OF_LINE.match(line)) or table.is_noise(line) or _start_alike(line, earlier_line)


def _start_alike(one: str, other: str) -> bool:
    return one[:12].translate(_SHAPES) == other[:12].translate(_SHAPES)


def _is_cut(line: str, following: str) -> bool:
    if _START_OF_LINE.match(following) or _start_alike(line, following):
        return False
    end, start = line[-_REACH:], following[:_REACH]
    if any(value.start() < len(end) < value.end() for value in _VALUE.finditer(end + start)):
        return True
    if (before := _BEFORE_A_CLIQUE.search(end)) and (rest := _REST_OF_A_CLIQUE.match(start)):
        return len(before["digits"] + rest["digits"]) <= _MOST_CLIQUE_DIGITS
    if end.rstrip().endswith(","):
        return ", " in end and not following.rstrip().endswith(",")  # a spreadsheet ends every row so
    return start.lstrip().startswith((", ", ": ")) or (end.rstrip().endswith(" :") and ":" not in start)
