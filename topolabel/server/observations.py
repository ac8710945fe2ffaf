"""An observation in any of its formats, as entries of one shape."""

import json
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC
from typing import Any, Literal, NamedTuple, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, model_validator

from topolabel.base.errors import InputError
from topolabel.base.hostlist import is_host_name
from topolabel.collectors.logs import event_records, prefix
from topolabel.collectors.logs.matcher import Matcher
from topolabel.server.json_reader import LARGEST_VALUE, JsonReader, too_large, values_of_list
from topolabel.server.state import RefusalError
from topolabel.server.workloads import IGNORED, seconds

ObservationSource = Literal[
    "",
    "slurm_info",
    "job_keywords",
    "applog",
    "syslog",
    "health_check",
    "node_metrics",
    "nvlink_metrics",
    "ib_metrics",
    "eth_metrics",
    "network_syslog",
    "ufmlog",
    "csp_event",
]
_METRIC = re.compile(r"metric_name: (\w+), metric_value: ([^,]+),.*?node: ([^,]*)(?:, component: (.*))?")
_LOGS = ("applog", "syslog", "health_check", "network_syslog")
_FORMAT_NAMES = (
    "entry_timeseries, raw_log, raw_loki_streams, loki_dict_list, prometheus_metrics, string_list, ufmlog or "
    "csp_event_list."
)


class Interval(BaseModel):
    start: AwareDatetime | None = None
    end: AwareDatetime | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if (start := seconds(self.start)) and (end := seconds(self.end)) and start > end:
            raise ValueError("start is after end")
        return self


class ObservationContext(BaseModel):
    time_interval: Interval | None = Field(default=None, description="Only for entry_timeseries.")
    source: ObservationSource
    format: str = Field(default="entry_timeseries", description=_FORMAT_NAMES)
    resources: Any = Field(default=None, description=IGNORED)
    is_prefiltered: bool | None = Field(default=None, description=IGNORED)
    domain: str | None = Field(default=None, description="For network_syslog: the rack's ClusterUUID.")


class Observation(BaseModel):
    context: ObservationContext
    body: str = Field(description="The entries in that format. JSON goes inside the string.")


class _Resource(BaseModel):
    kind: Literal["node", "replica"]
    hostname: str | None = None
    name: str | None = None


class _Timed(BaseModel):
    model_config = ConfigDict(extra="forbid")

    body: str
    ts: int | None = None
    resources: list[_Resource] | Literal["AllJobResources"] | None = None


class ObservedEntry(NamedTuple):
    text: str  # a line, or a metric's name
    host: str | None = None
    time: float | None = None
    value: float | None = None
    labels: dict[str, str] | None = None


def _host(resources: Any) -> str | None:
    hosts = [r.hostname for r in resources if r.kind == "node"] if isinstance(resources, list) else []
    if len(hosts) > 1:
        raise ValueError
    return hosts[0].lower() if hosts and hosts[0] else None


def _entry_timeseries(body: str) -> Iterator[ObservedEntry]:
    for item in map(_Timed.model_validate, values_of_list(body)):
        entry = ObservedEntry(
            text=item.body, host=_host(item.resources), time=None if item.ts is None else item.ts / 1e9
        )
        if item.body.startswith("time: ") and (metric := _METRIC.search(item.body[:1000])):
            entry = ObservedEntry(
                text=metric[1],
                host=entry.host or metric[3],
                time=entry.time,
                value=float(metric[2]),
                labels=_component(metric[4]),
            )
        yield entry


def _component(name: Any) -> dict[str, str]:
    return {} if name in (None, "", "None") else {"pci_bus_id" if ":" in str(name) else "device": str(name)}


def _loki(body: str) -> Iterator[ObservedEntry]:
    reader = JsonReader(body)
    for _ in reader.items():
        host, values_start = _loki_stream(reader)
        end, reader.position = reader.position, values_start
        for value in reader.values():
            yield ObservedEntry(text=value[1] + "", host=host, time=int(value[0]) / 1e9)
        reader.position = end
    reader.end()


def _loki_stream(reader: JsonReader) -> tuple[str | None, int]:
    """Its host, and where its values start. They may come before its labels, and be most of the body."""
    host = values_start = None
    for key in reader.keys():  # noqa: SIM118
        if key == "values":
            values_start = reader.position
            for _ in reader.values():
                pass
        elif (value := reader.value()) and key == "stream":
            host = value.get("node_name")
    if values_start is None:
        raise ValueError
    return str(host) if host else None, values_start


def _prometheus(body: str) -> Iterator[ObservedEntry]:
    for item in values_of_list(body):
        labels = _component(item.get("component")) | {str(k): str(v) for k, v in (item.get("labels") or {}).items()}
        yield ObservedEntry(
            text=str(item["metric"]),
            host=str(item["node"]),
            time=float(item["timestamp"]),
            value=float(item["value"]),
            labels=labels,
        )


def _lines(body: str) -> Iterator[ObservedEntry]:
    return (ObservedEntry(line[0]) for line in re.finditer(r"[^\n]+", body))


def _listed(body: str) -> Iterator[ObservedEntry]:
    return (ObservedEntry(item if isinstance(item, str) else json.dumps(item)) for item in values_of_list(body))


def _ufm_events(text: str) -> Iterator[str]:
    if len(text) > LARGEST_VALUE:  # a page of events is parsed whole
        raise too_large("the JSON of UFM's events")
    return (line for _, line in event_records.ufm_lines(text))


def _ufm_log(body: str) -> Iterator[ObservedEntry]:
    """Lines of the event log, a JSON list of them, or a reply of `app/events`."""
    if re.match(r'\s*\[\s*["\]]', body):
        return _listed(body)
    if re.match(r"\s*(?:\[\s*)?\{", body):
        return map(ObservedEntry, _ufm_events(body))
    return _lines(body)


def _cloud_events(body: str) -> Iterator[ObservedEntry]:
    for item in values_of_list(body):
        yield ObservedEntry(item if isinstance(item, str) else event_records.cloud_line({**item}))


def _as_a_line(entry: ObservedEntry) -> ObservedEntry:
    """An entry of a time series may hold one of UFM's events as JSON."""
    is_json = entry.text.startswith("{") and event_records.is_from_ufm(entry.text.encode(errors="replace"))
    return entry._replace(text=" ".join(_ufm_events(entry.text))) if is_json else entry


def _lacks_its_time(entry: ObservedEntry, context: ObservationContext) -> bool:
    if context.format == "csp_event_list":  # its time is read when the job's zone is at hand
        return prefix.read(entry.text, time.time(), UTC).time is None
    return entry.time is None and (context.source in ("syslog", "health_check", "csp_event") or entry.value is not None)


def _is_within(moment: float, start: float | None, end: float | None) -> bool:
    """A present time that was sent in a coarser unit than nanoseconds reads as January 1970."""
    is_in_another_unit = any(1.5e9 < moment * factor < 4e9 for factor in (1e3, 1e6, 1e9))
    return (start or 0) <= moment <= (end or 2**35) and not is_in_another_unit


# Format -> its reader, and the sources that may use it (none for any).
_FORMATS: dict[str, tuple[Callable[[str], Iterator[ObservedEntry]], tuple[str, ...]]] = {
    "entry_timeseries": (_entry_timeseries, ()),
    "": (_lines, ("", "slurm_info", "job_keywords")),
    "string_list": (_listed, ("", "slurm_info", "job_keywords")),
    "raw_log": (_lines, ("applog", "network_syslog")),
    "raw_loki_streams": (_loki, _LOGS),
    "loki_dict_list": (_loki, _LOGS),
    "ufmlog": (_ufm_log, ("ufmlog",)),
    "csp_event_list": (_cloud_events, ("csp_event",)),
    "prometheus_metrics": (_prometheus, ("node_metrics", "nvlink_metrics", "ib_metrics", "eth_metrics")),
}
_SHAPES = {
    "entry_timeseries": '[{"body": LINE, "ts": NANOSECONDS, "resources": [{"kind": "node", "hostname": HOST}]}]',
    "raw_loki_streams": '[{"stream": {"node_name": HOST}, "values": [["NANOSECONDS", LINE]]}]',
    "loki_dict_list": '[{"values": [["NANOSECONDS", LINE]]}]',
    "prometheus_metrics": '[{"metric": NAME, "value": NUMBER, "timestamp": SECONDS, "node": HOST}]',
}


class Ingest:
    """Gives the entries that a rule could use, one by one, and counts all that were accepted and dropped."""

    def __init__(self, observation: Observation, matcher: Matcher) -> None:
        self.observation = observation
        self.matcher = matcher
        self.accepted = 0
        self.dropped: Counter[str] = Counter()
        context = observation.context
        if context.format not in _FORMATS:
            raise RefusalError(400, {"model_type": "UnknownObservationFormatError", "format": context.format})
        self._read, sources = _FORMATS[context.format]
        if sources and context.source not in sources:
            error = "IncompatibleObservationSourceFormatError"
            raise RefusalError(400, {"model_type": error, "source": context.source, "format": context.format})

    def __iter__(self) -> Iterator[ObservedEntry]:
        context = self.observation.context
        interval = context.time_interval if context.format == "entry_timeseries" else None
        start, end = (seconds(interval.start), seconds(interval.end)) if interval else (None, None)
        metrics = {name for rule in self.matcher.metric_rules for name in rule.signal.metric}
        for entry in self._entries():
            if _lacks_its_time(entry, context):
                self.dropped["no_timestamp"] += 1
            elif entry.time is not None and not _is_within(entry.time, start, end):
                self.dropped["outside_window"] += 1
            elif entry.host and not is_host_name(entry.host.replace(":", "0")):  # it may have a port
                self.dropped["unknown_node"] += 1
            else:
                self.accepted += 1
                if (
                    entry.text in metrics
                    if entry.value is not None
                    else self.matcher.is_relevant(entry.text, context.source == "applog")
                ):
                    yield entry._replace(text=entry.text[:8192])

    def _entries(self) -> Iterator[ObservedEntry]:
        context = self.observation.context
        try:
            entries = self._read(self.observation.body)
            yield from map(_as_a_line, entries) if context.source == "ufmlog" else entries
        except (InputError, ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
            shape = _SHAPES.get(context.format, "a JSON list")
            message = f"after {self.accepted + self.dropped.total()} entries, the body is not of the form {shape}"
            error = {"model_type": "InvalidObservationBodyError", "format": context.format, "message": message}
            raise RefusalError(400, error) from None
