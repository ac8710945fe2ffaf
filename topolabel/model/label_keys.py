"""The Kubernetes keys that topolabel reads and writes, and a node as far as it matters here."""

import re
from collections.abc import Mapping

from topolabel.base.digest import digest

ACCELERATOR = "network.topology.nvidia.com/accelerator"
CLIQUE = "topolabel.io/clique"
DOMAIN = "topolabel.io/nvl-domain"
RESERVATION = "topolabel.io/capacity-block"
SCOPE = "topolabel.io/accelerator-scope"
STATE = "topolabel.io/nvlink-state"
GPU_CLIQUE = "nvidia.com/gpu.clique"
TOPOGRAPH_DOMAIN = "accelerator.topograph.run/domain"
_NAMED_TIERS = tuple(f"network.topology.nvidia.com/{tier}" for tier in ("leaf", "spine", "core"))
_TIER = re.compile(r"network\.topology\.nvidia\.com/(leaf|spine|core)|topolabel\.io/tier-[0-9]+")
_TOPOGRAPH_TIER = re.compile(r"fabric\.topograph\.run/tier-[0-9]+")

# On the objects of a burn-in, and never on a node.
BURN_IN = "topolabel.io/burn-in"

# Other people's labels.
HOSTNAME = "kubernetes.io/hostname"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
GPU_PRODUCT = "nvidia.com/gpu.product"
GPU_OPERATOR_PREFIXES = ("nvidia.com/gpu.deploy.", GPU_PRODUCT)

# Annotations.
AGENT = "topolabel.io/agent"  # the agent that owns the node's NVLink labels
REPORT = "topolabel.io/reading"
HOLD_SINCE = "topolabel.io/hold-since"
LAST_PARTITION = "topolabel.io/last-partition"
LEFT_PARTITION = "topolabel.io/left-partition"
SILENT_SINCE = "topolabel.io/silent-since"
QUARANTINE = "topolabel.io/quarantine"  # the taint's key too
BLAMED = "topolabel.io/blamed"
GPU_CLIQUE_WRITTEN = "topolabel.io/gpu-clique-written"
PREFIX = "topolabel.io/"

# How the keys start that every pass reads or writes. Providers and engine parameters may name more.
PREFIXES_IN_USE = (
    PREFIX,
    "network.topology.nvidia.com/",
    "fabric.topograph.run/",
    TOPOGRAPH_DOMAIN,
    GPU_CLIQUE,
    INSTANCE_TYPE,
    *GPU_OPERATOR_PREFIXES,
)

CONDITION = "NVLinkHealthy"
NO_POD = "-"  # an agent that runs outside Kubernetes


def tier_key(tier: int) -> str:
    return _NAMED_TIERS[tier] if tier < len(_NAMED_TIERS) else f"{PREFIX}tier-{tier}"


def topograph_tier_key(tier: int) -> str:
    return f"fabric.topograph.run/tier-{tier}"


def switches_in(labels: Mapping[str, str]) -> tuple[str, ...]:
    """The values of the tier labels, nearest first, as far as the first missing tier."""
    switches: list[str] = []
    while (key := tier_key(len(switches))) in labels:
        switches.append(labels[key])
    return tuple(switches)


def is_tier_key(key: str, topograph: bool) -> bool:
    return bool(_TIER.fullmatch(key) or (topograph and _TOPOGRAPH_TIER.fullmatch(key)))


def is_legal_key(key: str) -> bool:
    prefix, slash, name = key.rpartition("/")
    is_dns_name = all(re.fullmatch(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?", part) for part in prefix.split("."))
    return bool(name) and legal_value(name) == name and (not slash or (is_dns_name and len(prefix) <= 253))


def legal_value(value: str) -> str:
    """The value itself if Kubernetes takes it; else a readable part and a hash, so that no two collide."""
    if re.fullmatch(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?", value):
        return value
    return f"{re.sub(r'[^A-Za-z0-9._-]+', '-', value)[:46]}-{digest(value, 16)}".lstrip("._-")
