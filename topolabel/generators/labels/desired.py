"""What one node's keys should be. A key that is None is removed; one not mentioned is left alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from topolabel.generators.labels.key_scheme import KeyScheme
from topolabel.model import label_keys as keys
from topolabel.model.kube_node import KubeNode
from topolabel.model.label_keys import legal_value
from topolabel.model.nodes import Node, State, is_clique
from topolabel.model.placeholders import Placeholders
from topolabel.model.readings import Aspect
from topolabel.topology.accelerator import Accelerator

_NVLINK_KEYS = (keys.SCOPE, keys.CLIQUE, keys.DOMAIN, keys.STATE)


@dataclass(frozen=True, slots=True)
class LabelPolicy:
    hold: float = 600
    write_gpu_clique: bool = True
    scheme: KeyScheme = field(default_factory=KeyScheme)
    accelerator_source: Sequence[str] = ()
    node_selector: Mapping[str, str] = field(default_factory=dict)


@dataclass(slots=True)
class DesiredKeys:
    labels: dict[str, str | None] = field(default_factory=dict)
    annotations: dict[str, str | None] = field(default_factory=dict)
    hold_ends: datetime | None = None

    def add(self, other: "DesiredKeys") -> None:
        self.labels |= other.labels
        self.annotations |= other.annotations
        self.hold_ends = self.hold_ends or other.hold_ends


def _legal(value: str | None) -> str | None:
    return legal_value(value) if value else None


def _is_known_to_a_cloud(node: Node, covers: frozenset[Aspect]) -> bool:
    return bool(node.reservation or node.cloud_domain or (Aspect.RESERVATION in covers and node.switches))


def network(node: Node, covers: frozenset[Aspect]) -> DesiredKeys:
    """A node that a scan did not see may only be off, so its switch labels stay."""
    wanted = DesiredKeys(labels={keys.tier_key(tier): legal_value(group) for tier, group in enumerate(node.switches)})
    if node.reservation or (Aspect.RESERVATION in covers and _is_known_to_a_cloud(node, covers)):
        wanted.labels[keys.RESERVATION] = _legal(node.reservation)
    return wanted


def nvlink(
    node: Node,
    accelerator: Accelerator | None,
    present: KubeNode,
    covers: frozenset[Aspect],
    policy: LabelPolicy,
    now: datetime,
    is_in_doubt: bool = False,
) -> DesiredKeys:
    """A node that `is_in_doubt` is unknown, and may well have left the partition that its labels name."""
    wanted = DesiredKeys()
    known_to_a_cloud = _is_known_to_a_cloud(node, covers)
    if node.unread and not known_to_a_cloud:
        return wanted
    if not node.unread:
        wanted.labels[keys.STATE] = node.state.value
    if node.domain or node.state in (State.OK, State.NO_NVLINK):
        wanted.labels[keys.DOMAIN] = _legal(node.domain)
    held = not is_in_doubt  # while the state is unknown, the partition's labels and any hold stay as they are
    if node.state is not State.UNKNOWN:
        wanted.add(_hold(node, present, policy, now))
        held = wanted.hold_ends is not None
    if not held:
        wanted.labels[keys.CLIQUE] = _legal(node.partition)
        lacks_partition = not node.partition and node.state is not State.NO_NVLINK
        wanted.annotations[keys.LAST_PARTITION] = node.last_partition if lacks_partition else None
    wanted.add(_gpu_clique(node, present, policy, held))
    if not held or _accelerator_is_settled(accelerator, present, policy, known_to_a_cloud):
        wanted.labels[keys.ACCELERATOR] = _legal(accelerator.value) if accelerator else None
        wanted.labels[keys.SCOPE] = accelerator.scope if accelerator else None
    return wanted


def _hold(node: Node, present: KubeNode, policy: LabelPolicy, now: datetime) -> DesiredKeys:
    """A pending node keeps its partition for a while.

    The hold's start is kept on the node, so that every writer honours one hold, across restarts.
    """
    no_hold = DesiredKeys(annotations={keys.HOLD_SINCE: None})
    has_partition_label = keys.CLIQUE in present.labels or _groups_by_partition(present)
    if node.state is not State.PENDING or not has_partition_label:
        return no_hold
    since = moment_of(present.annotations.get(keys.HOLD_SINCE, ""), now) or now
    ends = since + timedelta(seconds=policy.hold)
    if now >= ends:
        return no_hold
    return DesiredKeys(annotations={keys.HOLD_SINCE: stamp_of(since)}, hold_ends=ends)


def stamp_of(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def moment_of(stamp: str, now: datetime) -> datetime | None:
    """None if it is no time. One in the future is taken as now."""
    try:
        return min(now, datetime.fromisoformat(stamp).astimezone(UTC))
    except (ValueError, OverflowError):
        return None


def _groups_by_partition(present: KubeNode) -> bool:
    return keys.ACCELERATOR in present.labels and present.labels.get(keys.SCOPE, "partition") == "partition"


def _accelerator_is_settled(
    accelerator: Accelerator | None, present: KubeNode, policy: LabelPolicy, known_to_a_cloud: bool
) -> bool:
    """The accelerator label may be written during a hold if its value does not come from the partition."""
    if not known_to_a_cloud:
        return False
    if policy.accelerator_source and policy.accelerator_source[0] != "clique" and accelerator:
        return True
    value = present.labels.get(keys.ACCELERATOR, "")
    return not (is_clique(value) or value == present.labels.get(keys.CLIQUE))


def _gpu_clique(node: Node, present: KubeNode, policy: LabelPolicy, held: bool) -> DesiredKeys:
    taken = keys.GPU_CLIQUE in present.labels and not present.gpu_clique_is_ours
    if taken or present.has_gpu_operator:
        return DesiredKeys(annotations={keys.GPU_CLIQUE_WRITTEN: None})
    if held and policy.write_gpu_clique:
        return DesiredKeys()
    # Only a reading of the GPUs may set it; another source can at most leave a value that is still true.
    value = _legal(node.partition) if policy.write_gpu_clique else None
    if not node.gpus and value != present.labels.get(keys.GPU_CLIQUE):
        value = None
    return DesiredKeys(labels={keys.GPU_CLIQUE: value}, annotations={keys.GPU_CLIQUE_WRITTEN: value})


def without_placeholders(present: KubeNode, policy: LabelPolicy, placeholders: Placeholders) -> dict[str, str | None]:
    """Another tool, or an earlier release, may have copied a cloud's "not known" into a key of ours."""
    scheme = policy.scheme
    ours = [*scheme.accelerator_keys, keys.DOMAIN, *(key for tier in range(3) for key in scheme.tier_keys(tier))]
    false = [
        key for key in ours if key in present.labels and not placeholders.id_or_none(present.name, present.labels[key])
    ]
    return dict.fromkeys([*false, keys.SCOPE] if scheme.accelerator_keys[0] in false else false)


def without_our_keys(present: KubeNode, policy: LabelPolicy) -> DesiredKeys:
    ours = [*_NVLINK_KEYS, keys.RESERVATION, *policy.scheme.every_key(present)]
    if present.gpu_clique_is_ours and not present.has_gpu_operator:
        ours.append(keys.GPU_CLIQUE)
    kept = [keys.QUARANTINE] if present.is_quarantined else []  # the taint stays, and this says why
    return DesiredKeys(
        labels=dict.fromkeys(ours),
        annotations={key: None for key in present.annotations if key.startswith(keys.PREFIX) and key not in kept},
    )
