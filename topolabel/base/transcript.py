"""What a terminal or a logger adds to a program's output: a time before each line, and lines of progress.

For example:

    2026-01-05T10:00:00.123456789Z a02-c01: 3f2a9c1e-7b4d-4e8a-9c21-5d6e7f8a9b0c, 32766
    Jan 05 10:00:00 a02-c01 survey.sh[812]: 3f2a9c1e-7b4d-4e8a-9c21-5d6e7f8a9b0c, 32766
    Completed 3/18
"""

import re

_CLOCK = r"[0-9]{1,2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]++)?+(?: [AP]M)?+"
_NUMERIC_DAY = r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}[T_ ]"
_NAMED_DAY = r"(?:[A-Z][a-z]{2},? )?(?:[A-Z][a-z]{2} {1,2}[0-9]{1,2}|[0-9]{1,2} [A-Z][a-z]{2})(?: [0-9]{4})? "
_ZONE = r"(?:Z| ?[+-][0-9]{2}:?[0-9]{2}| (?:UTC|GMT|[A-Z]{1,2}[SD]T|[CEW]ET)\b)?+(?: 20[0-9]{2}\b(?!-|:[0-9]))?+"
_TIME = rf"(?:{_NUMERIC_DAY}|{_NAMED_DAY})?{_CLOCK}{_ZONE}|1[0-9]{{9}}(?:\.[0-9]++)?+"
_LEVEL = r"(?:std(?:out|err) F|\[?(?:INFO|DEBUG|WARN|WARNING|ERROR)\]?:?|[|-]) "
# A time with a separator after it is a cell of a table, and stays.
_STAMP = rf"(?:\[(?:{_TIME}| *+[0-9]++\.[0-9]++)\]|(?:{_TIME})):?(?:[ \t](?! *+[,;])|$)(?:{_LEVEL}){{0,3}}+"
_HOST = r"[\w.-]++"
_SYSLOG = rf"^{_STAMP}(?P<host>{_HOST}) {_HOST}(?:\[[0-9]++\])?:(?: |$)"
# Each pattern with what replaces it. The first that fits enough of a file's lines is used on all of them.
_PREFIXES = (
    (rf"{_SYSLOG}(?={_HOST}: )", ""),  # the journal of the host that ran pdsh
    (_SYSLOG, r"\g<host>: "),
    (rf"^{_STAMP}", ""),
    (rf"^(?P<host>{_HOST}: ){_STAMP}", r"\g<host>"),
)
# A clock that is no bus id, or a count of seconds. Behind a host's name, only its fraction tells that from an id.
# Each alternative starts with a literal, which lets the search skip ahead.
_MAY_BE_STAMPED = re.compile(
    r":[0-9]{2}:[0-9]{2}(?!\.[0-9]\b)|\n\[?1[0-9]{9}|: 1[0-9]{9}\.[0-9]+ |\n\[ *[0-9]+\.|: \[ *[0-9]+\."
)
_TIME_COLUMN = re.compile(rf'^(?:{_HOST}: )?"?(?:timestamp|time|date)\b[^:\n]*$', re.IGNORECASE | re.MULTILINE)
_SAMPLE = 8192  # characters
_PROGRESS = re.compile(r"(?<![\w/.:-])[0-9]++(?:(?:/| of )[0-9]++(?![\w/.-])|(?:\.[0-9]++)?%)|\.\.\. *+(?:done|ok)?$")
_ID = re.compile(r"[0-9a-fA-F]{8}[-:][0-9a-fA-F]{2}|N/A")


def without_timestamps(text: str) -> str:
    """Every line keeps its number."""
    sample = text[:_SAMPLE]
    lines = list(filter(str.strip, sample.split("\n")))
    if 3 * len(_MAY_BE_STAMPED.findall(f"\n{sample}")) <= len(lines):
        return text
    for pattern, replacement in _PREFIXES:
        prefix = re.compile(pattern, re.MULTILINE)
        if 3 * sum(bool(prefix.match(line)) for line in lines) > len(lines):
            return text if _TIME_COLUMN.search(sample) else prefix.sub(replacement, text)
    return text


def is_progress(line: str) -> bool:
    """A count, a percentage or trailing dots, on a line with no UUID or address."""
    return bool(_PROGRESS.search(line)) and not _ID.search(line)
