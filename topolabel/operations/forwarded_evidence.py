"""The agents' kernel lines as a source of evidence for workloads."""

from collections.abc import Mapping, Sequence
from functools import partial

from topolabel.base.errors import SourceError
from topolabel.base.hostnames import short_name
from topolabel.clients.http import HttpError
from topolabel.clients.kubernetes import NODES, Kubernetes
from topolabel.collectors.logs import forwarded
from topolabel.collectors.logs.gatherer import Gatherer, Stream
from topolabel.model.evidence import EvidenceSource, Execution
from topolabel.operations.live_evidence import Task
from topolabel.store import kernel_lines

_AGENTS = partial(Task, connector="agents", source=EvidenceSource.SYSLOG, location="the agents' kernel lines")


def forwarded_lines(texts: Mapping[str, str], executions: Sequence[Execution]) -> list[Task]:
    """No task where none of the jobs' nodes forwards, so that the verdict says that it lacks system logs."""
    nodes = {short_name(node) for execution in executions for node in execution.nodes}
    return [] if nodes.isdisjoint(map(short_name, texts)) else [_AGENTS(collect=partial(forwarded.collect, texts))]


def forwarded_lines_now(client: Kubernetes, executions: Sequence[Execution]) -> list[Task]:
    try:
        listed = client.items(NODES, metadata=True)
        texts = {node["metadata"]["name"]: text for node in listed if (text := kernel_lines.text_on(node))}
    except HttpError as error:
        return [_AGENTS(collect=partial(_fail, str(error)))]
    return forwarded_lines(texts, executions)


def _fail(reason: str, gatherer: Gatherer, stream: Stream) -> None:
    raise SourceError(reason)
