"""Where lines come from, and how the reading of them went."""

from collections import Counter
from dataclasses import dataclass, field, replace

from topolabel.model.evidence import ConnectorReport

MAX_EVENTS = 200_000


@dataclass(slots=True)
class Stream:
    name: str
    host: str | None = None  # for lines that name none
    domain: str | None = None
    job: str | None = None
    boot_time: float | None = None
    is_job_output: bool = False
    log: int = 0  # see `Event.log`
    path_host: str | None = None  # see `Event.path_host`
    host_has_another_name: bool = False  # so an unknown host in a line is `host` too
    counts: Counter[str] = field(default_factory=Counter)
    unreadable: int = 0
    first_unreadable: str | None = None
    dropped: int = 0
    remarks: list[str] = field(default_factory=list)
    jobs_named: set[str] = field(default_factory=set)  # by its lines

    def could_not_read(self, number: int) -> None:
        self.unreadable += 1
        self.first_unreadable = self.first_unreadable or f"{self.name}:{number}"

    def reports(self, connector: str, location: str, fallback: str, error: str | None = None) -> list[ConnectorReport]:
        """One for each kind of evidence that was found in it, or else for the `fallback` kind."""
        remarks = [error] if error else [] if self.counts or self.remarks else ["nothing in it matches a rule"]
        remarks += self.remarks
        if self.unreadable:
            remarks.append(
                f"{self.unreadable} lines look relevant but could not be read, the first at {self.first_unreadable}"
            )
        if self.dropped:
            remarks.append(f"{self.dropped} lines were dropped at the limit of {MAX_EVENTS:,} distinct events")
        first, *others = (
            ConnectorReport(connector=connector, source=source, observation_count=count, location=location)
            for source, count in self.counts.most_common() or [(fallback, 0)]
        )
        reason = "; ".join(remarks) or None
        return [
            replace(first, status="error" if error else "ok", reason=reason, unreadable_count=self.unreadable),
            *others,
        ]
