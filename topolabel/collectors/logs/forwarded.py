"""The kernel lines that the agents have published on their nodes, as evidence."""

import math
from collections.abc import Mapping

from topolabel.base import hostlist
from topolabel.base.errors import InputError, SourceError
from topolabel.collectors.logs.gatherer import Gatherer, Stream
from topolabel.collectors.logs.prefix import LogLine
from topolabel.model.evidence import EvidenceSource
from topolabel.store import kernel_lines
from topolabel.store.kernel_lines import KernelLine

_FIELDS_THAT_NAME_A_NODE = {"node", "peer"}


def collect(texts: Mapping[str, str], gatherer: Gatherer, stream: Stream) -> None:
    """`texts` has each node's annotation. A job's own nodes also give their earlier lines, such as the driver's."""
    own = {node for execution in gatherer.executions for node in execution.nodes}
    start = min((execution.start or 0 for execution in gatherer.executions), default=math.inf)
    heard, problems = set(), []
    for name, text in texts.items():
        node = gatherer.node(name)
        if node is None:
            continue
        heard.add(node)
        try:
            kept = kernel_lines.loads(text, name)
        except InputError as error:
            problems += [str(error)] if node in own else []
            continue
        if kept.lost and node in own:
            stream.remarks.append(f"the kernel of {node} has overwritten {kept.lost} records before they were read")
        of_node = Stream(name=f"{node}/kmsg", host=node, counts=stream.counts)
        for line in kept.lines:
            if node in own or line.time >= start:
                _take(line, node, gatherer, of_node)
    if silent := own - heard:
        problems.append(f"no agent forwards the kernel lines of {hostlist.brief(hostlist.ordered(silent))}")
    if problems:
        raise SourceError("; ".join(problems[-3:]))


def _take(line: KernelLine, node: str, gatherer: Gatherer, stream: Stream) -> None:
    """An agent is believed about its own node only, so a line that would accuse another is left out."""
    match = gatherer.matcher.match(line.text, is_job_output=False)
    if match and match.rule.needs[0] is EvidenceSource.SYSLOG and not _FIELDS_THAT_NAME_A_NODE & match.fields.keys():
        dated = LogLine(text=line.text, hosts=(node,), logs_host=True, time=line.time)
        gatherer.keep(match, dated, stream, line.sequence)
