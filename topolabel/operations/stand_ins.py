"""`--keep-going`: a source that fails is replaced by its last good reading."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from topolabel.base.clock import now
from topolabel.base.errors import InputError, SourceError, TopolabelError
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, warning
from topolabel.model.readings import Reading
from topolabel.store import last_good
from topolabel.store.last_good import GoodReading
from topolabel.writers import files

# An unchanged reading is saved for the sake of its date, and the controller reads some sources in every pass.
_SAVED_AT_LEAST_EVERY = timedelta(minutes=1)


class SourceFailure(NamedTuple):
    error: TopolabelError
    stand_in: GoodReading | None

    def finding(self) -> Finding:
        instead = "There is no earlier reading of it, so what only it knows is left as it is"
        if self.stand_in:
            instead = f"Its last good reading, of {self.stand_in.read_at:%Y-%m-%d %H:%M} UTC, is used instead"
        return warning(codes.SOURCE_FAILED, f"{str(self.error).rstrip('.')}. {instead}.")


class StandIns:
    """They last as long as the process, and in the history's directory if there is one."""

    def __init__(self, history: str | None) -> None:
        self._file = Path(history, last_good.FILE_NAME) if history else None
        self._good: dict[str, GoodReading] = {}
        self._failures: dict[str, SourceFailure] = {}
        self._is_saved = True
        self._saved_at = datetime.min.replace(tzinfo=UTC)

    @property
    def failures(self) -> Sequence[SourceFailure]:
        """One outage can fail several parts in the same words."""
        worst_last = sorted(self._failures.copy().values(), key=lambda failure: not failure.stand_in)
        return list({str(failure.error): failure for failure in worst_last}.values())

    def read(self, key: str, read: Callable[[], list[Reading]], is_a_file: bool = False) -> list[Reading]:
        """A provider's InputError is bad usage, which no earlier reading mends. A file's is a bad save."""
        try:
            readings = read()
        except (SourceError, InputError) as error:
            if isinstance(error, InputError) and not is_a_file:
                raise
            stand_in = self._recall(key)
            self._failures[key] = SourceFailure(error=error, stand_in=stand_in)
            if not stand_in:
                return []
            return [replace(reading, dated=reading.dated or stand_in.read_at) for reading in stand_in.readings]
        self._failures.pop(key, None)
        before, self._good[key] = self._good.get(key), GoodReading(read_at=now(), readings=tuple(readings))
        if not before or before.readings != tuple(readings) or now() - self._saved_at > _SAVED_AT_LEAST_EVERY:
            self._is_saved = False
        return readings

    def note_waiting(self, is_waiting: bool) -> None:
        """For the time before the slow sources have first answered."""
        self._failures.pop("waiting", None)
        if is_waiting:
            error = SourceError("A scan or a cloud has not answered yet")
            self._failures["waiting"] = SourceFailure(error=error, stand_in=None)

    def _recall(self, key: str) -> GoodReading | None:
        if key not in self._good and self._file:
            with suppress(InputError):  # the failure's finding says that there is none
                if stored := last_good.load(self._file, key):
                    self._good[key] = stored
        return self._good.get(key)

    def save(self) -> None:
        if self._file and not self._is_saved:
            files.write(self._file, last_good.dumps(self._good.copy()))
            self._is_saved, self._saved_at = True, now()
