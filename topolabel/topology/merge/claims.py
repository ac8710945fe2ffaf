"""What a node is, given everything that was claimed about it."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, NamedTuple

from topolabel.base.errors import InputError
from topolabel.base.grouping import grouped
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, warning
from topolabel.model.nodes import BROKEN_STATES, NOT_READY, Node, State
from topolabel.model.readings import Reading, Trust

Claim = tuple[Reading, Node]

_NVLINK_FIELDS = ("name", "state", "reason", "partition", "last_partition", "partition_name")
_SCHEDULER_FIELDS = ("scheduling", "host_name")
_DETAILS = tuple(field for field in Node._fields if field not in (*_NVLINK_FIELDS, *_SCHEDULER_FIELDS))
# These do not come from the GPUs, so the most trusted source that has one gives it, whichever source won.
_INDEPENDENT_DETAILS = ("switches", "reservation", "instance_id", "address")
# Between two readings of the same standing, the one that promises less wins.
_CAUTION = (State.FAILED, State.SPLIT, State.OUT_FOR_REPAIR, State.PENDING, State.NO_NVLINK, State.OK)


class RepairClique(NamedTuple):
    domain: str | None = None
    clique: int | None = None
    name: str | None = None  # or a pattern of names. The partition is made anew for each repair, with a new id

    @classmethod
    def parse(cls, text: str) -> "RepairClique":
        if match := re.fullmatch(r"(?:(?P<domain>\S+)\.)?(?P<clique>[0-9]{1,10})", text.strip()):
            return cls(domain=match["domain"].lower() if match["domain"] else None, clique=int(match["clique"]))
        if not re.search(r"[^\W\d]", text):  # so that no pattern takes every partition
            raise InputError(f"--repair-clique {text!r}: give a clique id, <ClusterUUID>.<id>, or a partition's name")
        return cls(name=text.strip())

    def holds(self, node: Node) -> bool:
        if self.name:
            return node.partition_name is not None and _is_called(node.partition_name, self.name)
        domain, _, clique = (node.partition or "").rpartition(".")
        return clique == str(self.clique) and self.domain in (None, domain.lower())


@lru_cache(maxsize=4096)
def _is_called(name: str, pattern: str) -> bool:
    """In any case, as a shell's pattern or as a regular expression."""
    with suppress(re.error):
        if re.fullmatch(pattern, name, re.IGNORECASE):
            return True
    return name.lower() == pattern.lower() or fnmatchcase(name.lower(), pattern.lower())


def resolve(claims: list[Claim], repair_cliques: Sequence[RepairClique], findings: list[Finding]) -> Node:
    """`claims` come most trusted first. Disagreements are added to `findings`."""
    if repair_cliques:
        claims = [(reading, mark_repair(node, repair_cliques)) for reading, node in claims]
    if len(claims) == 1:
        _, node = claims[0]
        return node
    reading, node = winner(claims)
    if not node.unread and node.reason != NOT_READY:
        node = _against_the_rest(reading, node, claims, findings)
    return _with_scheduling(_with_details(node, [other for _, other in claims]), reading, claims)


def _with_scheduling(node: Node, winning: Reading, claims: list[Claim]) -> Node:
    told = [(reading, other, other.scheduling) for reading, other in claims if other.scheduling]
    if not told:
        return node
    reading, first, scheduling = told[0]
    if reading.taken_at and not first.unread and not winning.taken_at:
        # The GPUs were read again since this snapshot, and the node may well have been resumed or given a job.
        scheduling = scheduling._replace(availability=None, reason=None)
    if any(other.has_gpus for _, _, other in told):  # part of a slurm.conf lacks the defaults of the whole
        scheduling = scheduling._replace(has_gpus=True)
    return node._replace(scheduling=scheduling, host_name=first.host_name)


def _with_details(node: Node, claimed: list[Node]) -> Node:
    """Fills in what the winning source does not know, from the most trusted source that does."""
    details: dict[str, Any] = {}
    for field in _DETAILS:
        if getattr(node, field) and field not in _INDEPENDENT_DETAILS:
            continue
        for other in claimed:
            if value := getattr(other, field):
                details[field] = value
                break
    if node.partition or node.state is State.NO_NVLINK:
        details.pop("domain", None)  # another source's domain would contradict the winner
    else:
        partitions = (other.partition or other.last_partition for other in claimed)
        details["last_partition"] = node.last_partition or next(filter(None, partitions), None)
    return node._replace(**details)


def mark_repair(node: Node, repair_cliques: Sequence[RepairClique]) -> Node:
    """Under repair a tray is often off, and then only its controller's name for the partition tells."""
    has_a_place = node.partition or node.state in (State.FAILED, State.PENDING)
    if has_a_place and any(clique.holds(node) for clique in repair_cliques):
        reason = " ".join(filter(None, ["in the repair partition", node.partition_name or node.partition]))
        return node._replace(state=State.OUT_FOR_REPAIR, reason=reason, partition=None)
    return node


def doubt_the_nameless(nodes: list[Node]) -> list[Node]:
    """In a rack whose partitions' names were not read, any but the largest may be the repair partition."""
    named = {node.domain for node in nodes if node.partition_name}
    nameless = (node for node in nodes if node.partition and node.domain not in named)
    in_doubt = set()
    for trays in grouped(nameless, lambda node: node.domain).values():
        sizes = Counter(node.partition for node in trays)
        in_doubt |= {partition for partition, size in sizes.items() if size < max(sizes.values())}
    reason = "no NVLink controller gave its partition's name, so that may be the repair partition"
    return [
        node._replace(state=State.UNKNOWN, reason=reason, partition=None, last_partition=node.partition)
        if node.partition in in_doubt
        else node
        for node in nodes
    ]


def winner(claims: list[Claim]) -> Claim:
    """The most trusted source that knows the state. Only a known fault outweighs that the node is not Ready.

    It returns the very tuple that is in `claims`, because `explain` finds the winner by identity.
    """
    best = min(claims, key=_precedence)
    not_ready = [claim for claim in claims if claim[1].reason == NOT_READY and claim[0].trust is not Trust.SNAPSHOT]
    if not not_ready or best[1].state in BROKEN_STATES:
        return best
    others = [claim for claim in claims if claim not in not_ready]
    # A cluster has CPU nodes too, and nothing is to be said of their NVLink.
    has_gpus = any(node.product or node.domain or node.last_partition for _, node in claims)
    if others and not has_gpus and all(node.unread for _, node in others):
        return others[0]
    return not_ready[0]


class _ClaimPrecedence(NamedTuple):
    """The lowest wins, and the fields are compared in this order. Of equal claims, the first wins."""

    unread: bool = False
    stored: bool = False  # a stored snapshot counts only if no other source tried the GPUs
    unknown: bool = False
    trust: int = 0
    caution: int = 0
    fewer_gpus: int = 0


def _precedence(claim: Claim) -> _ClaimPrecedence:
    reading, node = claim
    if node.unread:
        return _ClaimPrecedence(unread=True)
    if reading.trust is Trust.SNAPSHOT:
        return _ClaimPrecedence(stored=True)
    if node.state is State.UNKNOWN:
        return _ClaimPrecedence(unknown=True)
    return _ClaimPrecedence(trust=reading.trust, caution=_CAUTION.index(node.state), fewer_gpus=-len(node.gpus))


def _against_the_rest(reading: Reading, node: Node, claims: list[Claim], findings: list[Finding]) -> Node:
    others = [(source, other) for source, other in claims if other is not node and not other.unread]
    if node.state is State.NO_NVLINK and reading.trust is Trust.GPU:
        for source, other in others:
            had = other.partition or other.last_partition
            if had and source.trust is Trust.SNAPSHOT:
                reason = f"its GPUs report no NVLink domain, but were in {had} in {source.source}"
                return node._replace(state=State.FAILED, reason=reason)
    dissent = [
        (source, other)
        for source, other in others
        if source.trust is not Trust.SNAPSHOT and (other.state, other.partition) != (node.state, node.partition)
        if other.state is not State.UNKNOWN or (source.trust < reading.trust and not source.is_incidental)
    ]
    if not dissent:
        return node
    summary = "; ".join(f"{source.source} says {_gist(other)}" for source, other in [(reading, node), *dissent])
    tied = node.partition and any(source.trust == reading.trust and other.partition for source, other in dissent)
    outcome = "Neither outranks the other, so it gets no partition" if tied else "The first was used"
    unread = next((other.reason for _, other in dissent if other.state is State.UNKNOWN), None)
    remedy = f"check the host, whose own reading failed ({unread})" if unread else "refresh the stale source"
    findings.append(warning(codes.SOURCES_DISAGREE, f"{node.name}: {summary}. {outcome}; {remedy}.", [node.name]))
    if tied:
        return node._replace(state=State.SPLIT, reason="sources of equal standing disagree", partition=None)
    return node


def _gist(node: Node) -> str:
    return node.partition or str(node.state)
