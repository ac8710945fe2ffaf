"""Names every key that nothing has carried over, with the reason."""

from topolabel.migration.draft import Draft
from topolabel.migration.layout import BROKERS, OBSERVERS
from topolabel.migration.old_values import Key, OldValues, is_empty, leaves

_OWN_PODS = "topolabel's pods have their own probes, arguments, users and privileges."
_IMAGE = "This is about Topograph's image. Set image.name to topolabel's."
_REASONS = {
    _IMAGE: ("image",),
    _OWN_PODS: (
        *("securityContext", "podSecurityContext", "livenessProbe", "readinessProbe", "startupProbe", "command"),
        *("initContainers", "lifecycle", "hostNetwork"),
    ),
    "The chart makes a ServiceAccount for each part, with just the rights that it needs.": ("serviceAccount", "rbac"),
    "These were sized for Topograph. Each part of our chart has `resources`, with defaults.": ("resources",),
    "The controller runs twice and elects a leader; controller.replicas changes that.": ("replicaCount", "autoscaling"),
    "The chart takes these too, but Topograph's names would clash while both are installed.": (
        *("nameOverride", "fullnameOverride"),
    ),
    "topolabel has one level of logging. logFormat chooses text or JSON.": ("verbosity",),
    "controller.rate limits topolabel's writes, to 1,000 a second by default.": ("kubeClient",),
    "The chart has no `helm test`. `topolabel audit --labels` checks a running install.": ("tests",),
    "monitoring.enabled installs a PodMonitor and alert rules, which take no settings.": ("serviceMonitor",),
    "Only the k8s engine read this.": ("topologyNodeLabels",),
    "Only the nfd engine read this.": ("nfdNamespace",),
    "These select Topograph's pods. The chart spreads the controller's replicas, and gives them a budget.": (
        *("topologySpreadConstraints", "podDisruptionBudget"),
    ),
    "Our NetworkPolicy has other settings: metricsFrom, serverFrom and egress.": ("networkPolicy",),
    "TLS was off.": ("ssl",),
}
_REASON_BY_NAME = {name: reason for reason, names in _REASONS.items() for name in names}
_OBSERVER = "The controller watches every node and Slinky's pods itself, so there is no observer and no trigger."
_BROKER = "The agent and the fabric scan replace the broker. Their settings are under `agent` and `fabricScan`."
_SUPERSEDED = "The provider and the engine are given elsewhere too, and that wins."
_UNKNOWN = "topolabel does not know this key. See whether deploy/chart/values.yaml has something for it."
_IDLE = "Empty or switched off."


def explain(draft: Draft) -> None:
    unsettled = draft.unsettled()
    left = set(unsettled)
    partly_settled = {leaf[:end] for leaf in leaves(draft.old.tree) if leaf not in left for end in range(len(leaf))}
    notes = [(leaf, *_reason(draft.old, leaf)) for leaf in unsettled]
    for leaf, reason, depth in sorted(notes, key=lambda note: note[1] == _IDLE):
        # A whole mapping is named at once, but not if a part of it was carried over.
        while leaf[:depth] in partly_settled:
            depth += 1
        draft.no_equal(reason, leaf[:depth])


def _reason(old: OldValues, leaf: Key) -> tuple[str, int]:
    """Also says how much of the key to name."""
    top = leaf[0]
    if _is_off(old, top):
        return _IDLE, 1
    if is_empty(old.get(leaf)) and (len(leaf) == 1 or top not in (*_REASON_BY_NAME, *OBSERVERS, *BROKERS)):
        return _IDLE, len(leaf)
    if top in OBSERVERS:
        return _OBSERVER, 2
    if top in BROKERS:
        return _BROKER, 2
    if top in _REASON_BY_NAME:
        return _REASON_BY_NAME[top], 1
    if leaf == ("http", "ssl"):
        return _IDLE, 2
    if leaf[:2] in (("global", "provider"), ("global", "engine")) and old.first(leaf[1:2]):
        return _SUPERSEDED, 2
    if leaf[:2] == ("global", "image"):
        return _IMAGE, 2
    return _UNKNOWN, len(leaf)


def _is_off(old: OldValues, top: str) -> bool:
    return top in ("ingress", "gatewayAPI", "serviceMonitor", "networkPolicy") and old.get((top, "enabled")) is not True
