"""What a GPU's fabric fields mean, and what a node's GPUs mean together."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from topolabel.base.hostlist import brief
from topolabel.model import finding_codes as codes
from topolabel.model.controllers import guid_in_hex
from topolabel.model.findings import Finding, warning
from topolabel.model.nodes import Gpu, Node, State, TrayPosition, rack_scale_product

UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_UUID = re.compile(UUID)
_GUID = re.compile(r"0[xX]([0-9a-fA-F]{1,16})")
_CUT_UUID = re.compile(r"[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-[0-9a-fA-F-]{0,21}")
_ZERO_UUID = "00000000-0000-0000-0000-000000000000"
_LOST = re.compile(r"gpu is lost|unknown error|err!|requires reset|fallen off")
_ABSENT = frozenset({"", "n/a", "na", "none", "not supported"})
_REMARK = re.compile(r"(?<=[\w\]]) *+[\[(].*")


class FabricFields(NamedTuple):
    """One GPU's fields as printed. None means that the source does not print the field."""

    state: str | None = None
    status: str | None = None
    cluster_uuid: str | None = None
    clique_id: str | None = None
    summary: str | None = None
    bandwidth: str | None = None
    route_unhealthy: str | None = None
    incorrect_configuration: str | None = None


class Judgement(NamedTuple):
    state: State
    reason: str | None = None
    domain: str | None = None
    partition: str | None = None  # what the GPU names, even if it is unfit
    degraded: bool = False
    has_fabric_state: bool = True


class NodeReport(NamedTuple):
    node: Node
    degraded: bool = False


NO_NVLINK = Judgement(State.NO_NVLINK)
LOST = Judgement(state=State.FAILED, reason="a GPU is lost")


@lru_cache(maxsize=8192)
def judge(printed: FabricFields) -> Judgement:
    fields = FabricFields(**{name: _normalised(value) for name, value in printed._asdict().items()})
    if any(value and _LOST.search(value.lower()) for value in printed):
        return LOST
    uuid = fields.cluster_uuid if fields.cluster_uuid and _UUID.fullmatch(fields.cluster_uuid) else None
    domain = uuid if uuid != _ZERO_UUID else None
    clique = number(fields.clique_id)
    named = Judgement(
        state=State.OK,
        domain=domain,
        partition=f"{domain}.{clique}" if domain and clique is not None else None,
    )
    if fields.state in ("in progress", "not started"):
        return Judgement(
            state=State.PENDING, reason=f"Fabric Manager has not registered it ({printed.state})", domain=domain
        )
    if fields.state is not None and fields.state != "completed":
        if fields.state not in _ABSENT:
            return Judgement(state=State.UNKNOWN, reason=f"unfamiliar fabric state {printed.state!r}", domain=domain)
        return (
            Judgement(state=State.FAILED, reason=f"in a domain, but its state is {printed.state}", domain=domain)
            if domain
            else NO_NVLINK._replace(has_fabric_state=fields.state == "not supported")
        )
    if fields.status is not None and fields.status != "success":
        if fields.status in ("in progress", "not started"):
            return Judgement(
                state=State.PENDING, reason=f"Fabric Manager has not registered it ({printed.status})", domain=domain
            )
        if fields.status in _ABSENT - {"not supported"}:
            return Judgement(state=State.UNKNOWN, reason="its fabric registration has no status", domain=domain)
        return named._replace(state=State.FAILED, reason=f"fabric registration failed ({printed.status})")
    if uuid == _ZERO_UUID:
        return NO_NVLINK
    if not named.partition:
        return Judgement(state=State.UNKNOWN, reason=_why_no_partition(fields), domain=domain)
    return _with_health(named, fields)


def _why_no_partition(fields: FabricFields) -> str:
    if _CUT_UUID.fullmatch(fields.cluster_uuid or ""):
        return "its ClusterUUID is cut short, as by a narrow terminal"
    return "no ClusterUUID and CliqueId in the reading"


def _normalised(value: str | None) -> str | None:
    return None if value is None else " ".join(without_remark(value).strip(" []\t").lower().split())


def without_remark(value: str) -> str:
    """Driver 615 prints `65534 [Deprecated; see field Cliques]`. A value that is all in brackets is no remark."""
    return _REMARK.sub("", value) if "[" in value or "(" in value else value


def _with_health(named: Judgement, fields: FabricFields) -> Judgement:
    misconfigured = (fields.incorrect_configuration or "") not in _ABSENT
    # Drivers before 580 print no summary, only the flags behind it.
    flagged = (fields.summary or "") in _ABSENT and (fields.route_unhealthy == "true" or misconfigured)
    if fields.summary == "unhealthy" or flagged:
        return named._replace(state=State.FAILED, reason="a GPU's fabric health is Unhealthy")
    if fields.summary == "limited capacity" or fields.bandwidth == "degraded":
        return named._replace(degraded=True)
    return named


def number(text: str | None) -> int | None:
    text = (text or "").strip().removesuffix(".0")  # a spreadsheet's float
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else None


def gpu_uuid(text: str | None) -> str | None:
    text = (text or "").strip()
    return "GPU-" + text[4:].lower() if len(text) == 40 and text[3] == "-" else None


def fabric_guid(text: str | None) -> str | None:
    found = _GUID.fullmatch((text or "").strip())
    return guid_in_hex(int(found[1], 16)) if found else None


def tray_position(chassis: str | None, slot: str | None, tray_index: str | None) -> TrayPosition | None:
    """CSV prints zeros for a location that is not there; only the serial tells."""
    chassis = (chassis or "").strip(" []")
    if chassis.lower() in _ABSENT or _LOST.search(chassis.lower()):
        return None
    return TrayPosition(chassis=chassis, slot=number(slot), tray_index=number(tray_index))


def unknown(name: str, reason: str) -> NodeReport:
    return NodeReport(Node(name=name, state=State.UNKNOWN, reason=reason))


def combine(
    name: str,
    judgements: Sequence[Judgement],
    gpus: tuple[Gpu, ...],
    tray: TrayPosition | None,
    driver: str | None = None,
    product: str | None = None,
) -> NodeReport:
    verdict = _together(tuple(judgements))
    if verdict.state is State.NO_NVLINK and product and rack_scale_product(product):
        verdict = _outside_its_rack(product, in_a_rack=verdict.has_fabric_state or tray is not None)
    partition, last = (verdict.partition, None) if verdict.state is State.OK else (None, verdict.partition)
    node = Node(
        name=name,
        state=verdict.state,
        reason=verdict.reason,
        domain=verdict.domain,
        partition=partition,
        last_partition=last,
        switches=(),
        gpus=gpus,
        tray=tray,
        driver=driver,
        product=product,
    )
    return NodeReport(node=node, degraded=verdict.degraded)


def _outside_its_rack(product: str, in_a_rack: bool) -> Judgement:
    """The same GPUs are sold in servers with no NVLink switch, which print neither a fabric state nor a chassis."""
    if in_a_rack:
        return Judgement(state=State.FAILED, reason=f"its {product} GPUs are in no NVLink domain")
    return Judgement(state=State.UNKNOWN, reason=f"its {product} GPUs report no fabric state and no rack")


@lru_cache(maxsize=8192)
def _together(judgements: tuple[Judgement, ...]) -> Judgement:
    if len(set(judgements)) == 1:
        return judgements[0]
    states = {judgement.state for judgement in judgements}
    partitions = sorted({judgement.partition for judgement in judgements if judgement.partition})
    domain = _commonest(judgement.domain for judgement in judgements)
    partition = _commonest(j.partition for j in judgements if j.domain == domain)
    if State.FAILED not in states and (len(partitions) > 1 or {State.OK, State.NO_NVLINK} <= states):
        sides = partitions + ["no partition"] * (State.NO_NVLINK in states)
        return Judgement(
            state=State.SPLIT, reason=f"its GPUs report {' and '.join(sides)}", domain=domain, partition=partition
        )
    state = next(s for s in (State.FAILED, State.PENDING, State.UNKNOWN, State.OK, State.NO_NVLINK) if s in states)
    reason = _commonest(judgement.reason for judgement in judgements if judgement.state is state)
    return Judgement(
        state=state, reason=reason, domain=domain, partition=partition, degraded=any(j.degraded for j in judgements)
    )


def _commonest(values: Iterable[str | None]) -> str | None:
    counts = Counter(value for value in values if value)
    return min(counts, key=lambda value: (-counts[value], value), default=None)


def degraded_findings(reports: Iterable[NodeReport]) -> list[Finding]:
    names = [report.node.name for report in reports if report.degraded and report.node.state is State.OK]
    if not names:
        return []
    message = f"{brief(names)}: a GPU has less than its full NVLink bandwidth. Check `nvidia-smi nvlink -s`."
    return [warning(codes.GPU_DEGRADED, message, names)]


def from_partition_id(name: str, value: str) -> Node:
    """A node from a ready-made id, as in a label or a map. Any id that is not `<uuid>.<clique>` is opaque."""
    uuid, dot, clique = value.partition(".")
    if value.lower() in _ABSENT | {"-", "null", "<none>"} or uuid.lower() in _ABSENT:
        return Node(name=name, state=State.UNKNOWN, reason="the source gives it no partition")
    if uuid == _ZERO_UUID:
        return Node(name=name, state=State.NO_NVLINK)
    if _CUT_UUID.fullmatch(value) or (dot and not clique and _UUID.fullmatch(uuid)):
        return Node(name=name, state=State.UNKNOWN, reason="its partition id is cut short, as by a narrow terminal")
    if _UUID.fullmatch(uuid):
        return Node(
            name=name, state=State.OK, reason=None, domain=uuid.lower(), partition=f"{uuid.lower()}{dot}{clique}"
        )
    domain, dot, clique = value.rpartition(".")
    return Node(
        name=name, state=State.OK, reason=None, domain=domain if domain and clique.isdigit() else None, partition=value
    )


def from_old_driver(fields: FabricFields) -> FabricFields:
    """A whole report with no ClusterUUID field is from driver 525 or 535, before multi-node NVLink."""
    return fields._replace(cluster_uuid=_ZERO_UUID) if fields.cluster_uuid is None else fields
