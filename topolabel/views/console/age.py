"""How old the data is. A file that was read a minute ago may have been written in June."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from topolabel.base.hostlist import brief
from topolabel.model.snapshot import Snapshot
from topolabel.views.report.words import counted

_FRESH = timedelta(hours=24)


class DataAge(NamedTuple):
    dated: str
    age: str
    old_sources: str | None  # a sentence, if the data is not fresh

    @classmethod
    def of(cls, snapshot: Snapshot, now: datetime) -> "DataAge":
        age = in_words(now - snapshot.dated)
        old = [source for source, dated in snapshot.source_dates.items() if now - dated > _FRESH]
        which = f" Over a day old: {brief(old)}." if old else ""
        return cls(
            dated=minute(snapshot.dated),
            age=age,
            old_sources=f"The data is {age} old.{which}" if now - snapshot.dated > _FRESH else None,
        )


def minute(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def in_words(age: timedelta) -> str:
    minutes = int(age.total_seconds() // 60)
    if minutes < 1:
        return "under a minute"
    if minutes < 120:
        return counted(minutes, "minute")
    return counted(minutes // 60, "hour") if minutes < 48 * 60 else counted(age.days, "day")
