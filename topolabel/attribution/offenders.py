"""What shows only across jobs: a GPU that keeps faulting, a link that flaps, a fault that came with a driver."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from topolabel.base.clock import stamp
from topolabel.base.grouping import grouped
from topolabel.model.evidence import GRACE
from topolabel.model.verdict import Lead, Verdict

_FLEET_NODES = 4
_FLEET_JOBS = 3


class Sighting(NamedTuple):
    """One part in one verdict. A `ran` sighting has no part: it only records a driver that a job ran on."""

    job: str  # the same for all of a job's steps
    user: str | None
    time: float
    role: str  # hardware, application, system_software, warning or ran
    rule: str | None = None
    node: str | None = None
    gpu: str | None = None
    link: int | None = None
    driver: str | None = None


class Offender(NamedTuple):
    kind: str  # gpu, node, link or driver
    message: str
    jobs: list[str]
    last_seen: str | None
    node: str | None = None
    gpu: str | None = None
    link: int | None = None
    driver: str | None = None
    rule: str | None = None


def sightings(verdict: Verdict, drivers: Mapping[str, str]) -> list[Sighting]:
    job = verdict.execution
    base = Sighting(
        job=job.id.partition(".")[0] if job.is_numbered else job.key,
        user=job.user,
        time=job.end or job.start or 0,
        role="ran",
    )
    seen = [base._replace(driver=driver) for driver in {drivers.get(node) for node in job.nodes}]
    for origin in verdict.origins:
        own = base._replace(role=origin.cause, rule=origin.rule)
        parts = (
            [(e.node, e.gpu, None) for e in origin.events if e.gpu]
            if origin.kind == "application"
            else [(origin.node, origin.gpu, origin.link)]
        )
        seen += [
            own._replace(node=node, gpu=gpu, link=link, driver=drivers.get(node)) for node, gpu, link in parts if node
        ]
    warned = (lead for lead in verdict.leads if lead.node and lead.gpu and lead.link is not None and lead.events)
    seen += [
        base._replace(
            role="warning", rule=w.rule, node=w.node, gpu=w.gpu, link=w.link, time=w.events[0].time or base.time
        )
        for w in warned
    ]
    return list(dict.fromkeys(seen))


def offenders(seen: Sequence[Sighting]) -> list[Offender]:
    return _worst_first([*of_parts(seen), *of_drivers(seen)])


def of_parts(seen: Sequence[Sighting]) -> list[Offender]:
    return _worst_first([*_links(seen), *_parts(seen)])


def of_drivers(seen: Sequence[Sighting]) -> list[Offender]:
    return _worst_first(list(_drivers(seen)))


def _worst_first(found: list[Offender]) -> list[Offender]:
    return sorted(found, key=lambda offender: (-len(offender.jobs), offender.message))


def _offender(kind: str, message: str, own: Sequence[Sighting]) -> Offender:
    return Offender(
        kind=kind, message=message, jobs=sorted({s.job for s in own}), last_seen=stamp(max(s.time for s in own))
    )


def _parts(seen: Sequence[Sighting]) -> Iterator[Offender]:
    """A program's fault points at a GPU only when no other GPU of that job had it."""
    programs = grouped((s for s in seen if s.role == "application"), lambda s: s.job).values()
    lone = [own[0] for own in programs if len({(s.node, s.gpu) for s in own}) == 1]
    for (node, gpu), own in grouped(
        [*lone, *(s for s in seen if s.role == "hardware")], lambda s: (s.node, s.gpu)
    ).items():
        if (jobs := len({s.job for s in own})) > 1:
            message = f"{f'GPU {gpu} on ' if gpu else ''}{node} has faulted under {jobs} jobs. Run diagnostics."
            yield _offender("gpu" if gpu else "node", message, own)._replace(node=node, gpu=gpu)


def _links(seen: Sequence[Sighting]) -> Iterator[Offender]:
    for (node, gpu, link), own in grouped(
        (s for s in seen if s.link is not None), lambda s: (s.node, s.gpu, s.link)
    ).items():
        warned = min((s.time for s in own if s.role == "warning"), default=None)
        died = max((s.time for s in own if s.role == "hardware"), default=None)
        if warned is not None and died is not None and died - warned > 3600:
            story = f"gave warnings for {(died - warned) / 86400:.1f} days before it died"
        elif warned is not None and died is None and len({s.job for s in own}) > 1 and _are_apart(own):
            story = f"has given warnings under {len({s.job for s in own})} jobs. Check its cabling before it dies"
        else:
            continue
        yield _offender("link", f"Link {link} of GPU {gpu} on {node} {story}.", own)._replace(
            node=node, gpu=gpu, link=link
        )


def _are_apart(seen: Sequence[Sighting]) -> bool:
    """Every job in a rack sees the same line."""
    return max(s.time for s in seen) - min(s.time for s in seen) > GRACE


def _drivers(seen: Sequence[Sighting]) -> Iterator[Offender]:
    """Many nodes, jobs and users, one driver; and before it, jobs on another driver that were free of it."""
    for rule, own in grouped((s for s in seen if s.role not in ("ran", "warning")), lambda s: s.rule).items():
        driver, alike = max(grouped(own, lambda s: s.driver).items(), key=lambda item: len({s.job for s in item[1]}))
        jobs, users, nodes = ({getattr(s, key) for s in alike} for key in ("job", "user", "node"))
        began = min(s.time for s in alike)
        before = {s.job for s in seen if s.role == "ran" and s.driver not in (None, driver) and s.time < began}
        widespread = len(jobs) >= _FLEET_JOBS and len(nodes) >= _FLEET_NODES and len(users - {None}) > 1
        if driver and widespread and before and 10 * len(before & {s.job for s in own}) < len(before):
            spread = f"on {len(nodes)} nodes under {len(users)} users"
            message = f"{rule} began with driver {driver}, {spread}. Try the driver before it."
            yield _offender("driver", message, alike)._replace(driver=driver, rule=rule)


def recalled(verdict: Verdict, own: Sequence[Sighting], known: Sequence[Offender]) -> Verdict:
    """The verdict in the light of other jobs. Only a driver's fault changes it; a suspect part is a lead."""
    faults = [s for s in own if s.role != "ran"]
    for offender in known:
        if offender.kind == "driver" and any((s.rule, s.driver) == (offender.rule, offender.driver) for s in faults):
            origins = [
                replace(o, kind="software", cause="system_software")
                if o.rule == offender.rule and o.cause == "application"
                else o
                for o in verdict.origins
            ]
            verdict = replace(
                verdict,
                origins=origins,
                leads=[Lead(rule="driver-regression", message=offender.message), *verdict.leads],
            )
            if verdict.sub_domain == "application" and all(origin.cause == "system_software" for origin in origins):
                verdict = replace(verdict, sub_domain="system_software")
        elif offender.node and any((s.node, s.gpu) == (offender.node, offender.gpu) for s in faults):
            lead = Lead(
                rule="repeat-offender",
                message=offender.message,
                events=(),
                node=offender.node,
                gpu=offender.gpu,
                link=offender.link,
            )
            verdict = replace(verdict, leads=[lead, *verdict.leads])
    return verdict
