"""Runs the live collectors side by side. Each fails alone."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from topolabel.attribution.places import Places
from topolabel.base.errors import TopolabelError
from topolabel.collectors.contract import CollectorParams, CollectorRequest
from topolabel.collectors.logs.gatherer import Gatherer, Stream
from topolabel.collectors.registry import collectors
from topolabel.model.evidence import GRACE, ConnectorReport, Execution
from topolabel.model.snapshot import Snapshot


class Task(NamedTuple):
    connector: str
    source: str
    location: str
    collect: Callable[[Gatherer, Stream], None]


@dataclass(frozen=True, slots=True)
class LiveEvidence:
    params: Mapping[str, CollectorParams] = field(default_factory=dict)  # by the collector's name
    more: Sequence[Task] = ()

    def __call__(
        self, gatherer: Gatherer, executions: Sequence[Execution], snapshot: Snapshot | None
    ) -> list[ConnectorReport]:
        tasks = [*self.more, *self._tasks([execution for execution in executions if execution.start], snapshot)]
        with ThreadPoolExecutor(len(tasks) or 1) as pool:
            return [report for reports in pool.map(partial(_run, gatherer), tasks) for report in reports]

    def _tasks(self, executions: Sequence[Execution], snapshot: Snapshot | None) -> list[Task]:
        if not executions:
            return []
        job_hosts = sorted({node for execution in executions for node in execution.nodes})
        hosts = sorted(Places(snapshot).for_job(job_hosts))
        if own_names := snapshot.host_names() if snapshot else {}:  # a store may have either name, so neither is missed
            hosts += [own_names[host] for host in hosts if host in own_names]
            job_hosts = [host for host in job_hosts if host not in own_names]
        start = min(execution.start or 0 for execution in executions)
        end = max(execution.end or time.time() for execution in executions) + GRACE
        tasks = []
        for name, module in collectors().items():
            params = self.params.get(name)
            for location in params.locations() if params else ():
                request = partial(
                    CollectorRequest, location=location, hosts=hosts, job_hosts=job_hosts, start=start, end=end
                )
                collect = partial(_collect, partial(module.collect, params), request)
                connector = getattr(module, "CONNECTOR", name)
                tasks.append(Task(connector=connector, source=module.SOURCE, location=location, collect=collect))
        return tasks


def _collect(
    collect: Callable[[CollectorRequest], None],
    request: Callable[..., CollectorRequest],
    gatherer: Gatherer,
    stream: Stream,
) -> None:
    collect(request(gatherer=gatherer, stream=stream))


def _run(gatherer: Gatherer, task: Task) -> list[ConnectorReport]:
    stream = Stream(task.connector)
    error = None
    try:
        task.collect(gatherer, stream)
    except TopolabelError as failure:
        error = str(failure)
    except (KeyError, TypeError, ValueError, AttributeError, IndexError):
        error = "its answer has an unexpected shape"
    return stream.reports(task.connector, task.location, task.source, error)
