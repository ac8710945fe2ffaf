"""Runs each rule's own cases through the real matcher and engine, on a small cluster."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from topolabel import attribution
from topolabel.collectors.logs.gatherer import Gatherer, Stream
from topolabel.collectors.logs.matcher import Matcher
from topolabel.collectors.metrics import series as metrics
from topolabel.model.cables import Cable, Health, SwitchGroup
from topolabel.model.evidence import Evidence, Execution
from topolabel.model.link_faults import LinkFault, NvLink
from topolabel.model.nodes import Node, State
from topolabel.model.snapshot import Snapshot
from topolabel.rules import Catalog
from topolabel.rules.schema import Rule

_START = datetime(2026, 1, 5, 6, tzinfo=UTC)
_IN_RACKS = ("a1", "a2", "a3", "a4", "b1", "b2")
_HOSTS = (*_IN_RACKS, "c1")
_CLUSTER = Snapshot(
    taken_at=_START,
    nodes=(
        *(
            Node(name=h, state=State.OK, domain=h[0], partition=f"{h[0]}.1", switches=(f"leaf-{h[0]}", "spine"))
            for h in _IN_RACKS
        ),
        Node(name="c1", state=State.NO_NVLINK),
    ),
    switch_groups=tuple(
        SwitchGroup(name=name, tier=int(name == "spine"), members=(name,)) for name in ("leaf-a", "leaf-b", "spine")
    ),
)


def failures(catalog: Catalog) -> Iterator[tuple[Rule, str]]:
    matcher = Matcher(catalog)
    for rule in catalog.values():
        if rule.id not in (fired := _fired(rule.fires, matcher, catalog)):
            yield rule, f"its case does not fire it (it fires {', '.join(sorted(fired)) or 'nothing'})"
        if rule.id in _fired(rule.near_miss, matcher, catalog):
            yield rule, "its near miss fires it"


def _link_fault(node: str, part: str) -> LinkFault:
    fault = LinkFault(health=Health.ERRORS, reason="Its counters rose.", source="case")
    fault = fault._replace(since=_START, until=_START + timedelta(minutes=1))
    if part.isdecimal():
        return fault._replace(nvlink=NvLink(node=node, gpu_index=0, link=int(part)))
    return fault._replace(cable=Cable(node=node, adapter=part))


def _fired(case: str, matcher: Matcher, catalog: Catalog) -> set[str]:
    state = re.search(r"^state: (\S+)(?: (at start)| (\S+))?", case, re.MULTILINE)
    start = _START.timestamp()
    end = start + (30 if state and state[2] else 3600)
    job = Execution(
        id="1",
        state=state[1] if state else "FAILED",
        nodes=_HOSTS,
        start=start,
        end=end,
        failed_node=state[3] if state else None,
    )
    gatherer = Gatherer(matcher, [job], _HOSTS, UTC)
    for number, text in enumerate(case.splitlines(), 1):
        if metric := re.fullmatch(r"metric: (\w+) ([0-9]+) ([0-9]+)", text):
            samples = [(end - 20, float(metric[2])), (end - 10, float(metric[3]))]
            metrics.take(
                [metrics.Series(name=metric[1], host="a1", labels={}, samples=samples)], gatherer, Stream("case")
            )
        line = gatherer.line(text)
        stream = Stream(name="case", host="a1", domain="a" if text.startswith("switch: ") else None, is_job_output=True)
        gatherer.take(line._replace(time=line.time or end - 10), stream, number)
    events = gatherer.events()
    faults = [_link_fault(*found) for found in re.findall(r"^link: (\S+) (\S+)$", case, re.MULTILINE)]
    (verdict,) = attribution.attribute([job], _CLUSTER, Evidence(events, link_faults={job: faults}), catalog)
    return {event.rule for event in events} | {origin.rule for origin in verdict.origins}
