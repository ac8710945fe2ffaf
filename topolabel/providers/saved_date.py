"""When a saved output was made."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

# As ibnetdiscover and nvidia-smi print it: `generated on Mon Jan  5 06:00:00 2026`.
_OWN_DATE = re.compile(r"(?:generated on |<timestamp>|Timestamp +: )(\w{3} \w{3} +\d+ [\d:]{8} \d{4})")
_HEAD = 4096
_ZONES_APART = timedelta(hours=15)


def of(path: Path, text: str) -> datetime | None:
    """The file's time, unless the output dates itself much earlier, as a copy does. That date has no zone."""
    written = own = None
    with suppress(OSError, ValueError, OverflowError):
        written = datetime.fromtimestamp(int(path.stat().st_mtime), UTC) if path.is_file() else None
    if found := _OWN_DATE.search(text, 0, _HEAD):
        with suppress(ValueError):
            own = datetime.strptime(found[1], "%a %b %d %H:%M:%S %Y").replace(tzinfo=UTC)
    return own if own and own < (written or datetime.now(UTC)) - _ZONES_APART else written
