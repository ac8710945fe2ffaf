"""The cluster as one self-contained page."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from markupsafe import Markup

from topolabel.base import hostlist
from topolabel.base.grouping import grouped
from topolabel.model.nodes import Node, State
from topolabel.model.snapshot import Snapshot
from topolabel.model.verdict import Verdict
from topolabel.topology.causes import by_cause
from topolabel.topology.racks import Racks
from topolabel.views import pages, table
from topolabel.views import verdict as verdict_view
from topolabel.views.text import as_a_consequence

_COLOURS = 6
_LINKED_TRAYS = 18
_MARKS = {
    State.OK: "",
    State.NO_NVLINK: "no NVLink",
    State.PENDING: "… pending",
    State.FAILED: "✕ failed",
    State.SPLIT: "÷ split",
    State.OUT_FOR_REPAIR: "⚒ repair",
    State.UNKNOWN: "? unknown",
}


class DrawnTray(NamedTuple):
    anchor: str
    name: str
    classes: str
    mark: str
    detail: str


class DrawnRack(NamedTuple):
    title: str
    domain: str
    summary: str
    trays: list[DrawnTray]
    faulty_switch: bool


def page(snapshot: Snapshot, verdicts: Sequence[Verdict] = ()) -> str:
    known = {node.name for node in snapshot.nodes}
    unlisted = hostlist.ordered(name for verdict in verdicts for name in verdict.execution.nodes if name not in known)
    nodes = [*snapshot.nodes, *map(Node, unlisted)]
    anchors = {node.name: f"t{number}" for number, node in enumerate(nodes)}
    roles = {name: "victim" for verdict in verdicts for name in verdict.victims}
    roles |= {origin.node: "origin" for verdict in verdicts for origin in verdict.origins if origin.node}
    switches = {o.domain for verdict in verdicts for o in verdict.origins if o.is_in_the_racks_switches}
    groups: dict[str, list[DrawnRack]] = {}
    racks = Racks.of(snapshot)
    for members in _by_rack(nodes, racks):
        path = Counter(node.switches for node in members).most_common(1)[0][0]
        wider = " › ".join(reversed(path[1:] or path)) or "No known switch"  # noqa: RUF001
        groups.setdefault(wider, []).append(_rack(members, path, racks, anchors, roles, switches))
    script = pages.asset("rack_map.js")
    return pages.template("rack_map.html.j2").render(
        summary=table.summary(snapshot),
        taken_at=f"{snapshot.taken_at:%Y-%m-%d %H:%M} UTC",
        groups=sorted(groups.items(), key=lambda group: hostlist.natural_key(group[0])),
        troubles=[]
        if verdicts
        else sorted(by_cause(snapshot.findings, racks), key=lambda each: each.severity != "warning"),
        as_a_consequence=as_a_consequence,
        in_words=racks.in_words,
        verdicts=[(verdict_view.sentence(verdict, racks), verdict) for verdict in verdicts],
        anchors=anchors,
        linked=_LINKED_TRAYS,
        style=Markup(pages.asset("rack_map.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _by_rack(nodes: list[Node], racks: Racks) -> Iterable[list[Node]]:
    return grouped(nodes, lambda node: racks.likely_domain(node.name) or node.partition or node.switches[:1]).values()


def _rack(
    members: list[Node],
    path: tuple[str, ...],
    racks: Racks,
    anchors: dict[str, str],
    roles: dict[str, str],
    faulty_switches: set[str | None],
) -> DrawnRack:
    domain = next((node.domain or node.partition or "" for node in members if node.domain or node.partition), "")
    sizes = Counter(node.partition for node in members if node.partition)
    numbers = {partition: number for number, (partition, _) in enumerate(sizes.most_common())}
    if all(node.tray and node.tray.tray_index is not None for node in members):
        members = sorted(members, key=lambda node: (node.tray and node.tray.tray_index) or 0)
    trays = []
    for node in members:
        role = roles.get(node.name, "")
        colour = f"p{numbers[node.partition] % _COLOURS}" if node.partition else "unread" if node.unread else node.state
        clique = f".{node.partition.rpartition('.')[2]}" if node.partition and len(sizes) > 1 else ""
        mark = (
            {"origin": "◆ ORIGIN", "victim": "victim"}.get(role)
            or ("" if node.unread else _MARKS[node.state])
            or clique
        )
        detail = " ".join(filter(None, [node.state, node.partition, node.reason, *node.switches[:1]]))
        trays.append(
            DrawnTray(
                anchor=anchors[node.name], name=node.name, classes=f"{colour} {role}".strip(), mark=mark, detail=detail
            )
        )
    count = " + ".join(str(size) for _, size in sizes.most_common()) or f"{len(members)} hosts"
    title = racks.name(domain) or "No NVLink domain"
    return DrawnRack(
        title=title,
        domain=domain,
        summary=" · ".join([count, *path[:1]]),
        trays=trays,
        faulty_switch=domain in faulty_switches,
    )
