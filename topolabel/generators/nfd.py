"""Topograph's NodeFeature and NodeFeatureGroup objects, for Node Feature Discovery.

They have Topograph's names and labels, by which their readers select them.
"""

import re
from collections.abc import Sequence
from hashlib import sha256

from topolabel.generators.labels.key_scheme import KeyScheme
from topolabel.generators.objects import MANAGED_BY, ObjectKind
from topolabel.model import label_keys as keys
from topolabel.model.kube_node import KubeNode, KubeObject

_API = "nfd.k8s-sigs.io/v1alpha1"
_OWN = {MANAGED_BY: "topograph", "topograph.run/engine": "nfd"}
_SELECTOR = ",".join(f"{key}={value}" for key, value in _OWN.items())
FEATURE = ObjectKind(
    api_version=_API, kind="NodeFeature", plural="nodefeatures", is_one_of_many=True, selector=_SELECTOR
)
GROUP = FEATURE._replace(kind="NodeFeatureGroup", plural="nodefeaturegroups")
KINDS = (FEATURE, GROUP)
_NETWORK = "topograph.network"
_DOMAIN = "accelerator-domain"
_MAX_NAME = 63


def build(labelled: Sequence[KubeNode], scheme: KeyScheme, namespace: str) -> list[KubeObject]:
    features = []
    label_keys: dict[tuple[str, str], str] = {}  # of each group's kind and value
    for node in sorted(labelled, key=lambda node: node.name):
        usual = scheme.as_usual(node).labels
        elements = {}
        for tier, switch in enumerate(keys.switches_in(usual)):
            elements[f"fabric-tier-{tier}"] = switch
            label_keys[f"fabric-tier-{tier}", switch] = keys.topograph_tier_key(tier)
        if domain := node.labels.get(scheme.domain_source or ""):
            label_keys[_DOMAIN, domain] = scheme.domain_source or ""
        elif domain := usual.get(keys.ACCELERATOR):
            label_keys.setdefault((_DOMAIN, domain), keys.TOPOGRAPH_DOMAIN)
        if domain:
            elements[_DOMAIN] = domain
        if elements:
            features.append(_feature(node.name, elements))
    objects = features + [_group(kind, value, key) for (kind, value), key in sorted(label_keys.items())]
    for each in objects:
        each["metadata"]["namespace"] = namespace
    return objects


def _feature(node: str, elements: dict[str, str]) -> KubeObject:
    labels = _OWN | {
        "topograph.run/resource": "nodefeature",
        "nfd.node.kubernetes.io/node-name": keys.legal_value(node),
    }
    attributes = {"system.name": {"elements": {"nodename": node}}, _NETWORK: {"elements": elements}}
    feature = FEATURE.of(_name("node", node), labels, {"features": {"attributes": attributes}})
    feature["metadata"]["annotations"] = {"topograph.run/node-name": node}
    return feature


def _group(kind: str, value: str, label_key: str) -> KubeObject:
    labels = _OWN | {"topograph.run/resource": "nodefeaturegroup", "topograph.run/group-type": kind}
    match = {"feature": _NETWORK, "matchExpressions": {kind: {"op": "In", "value": [value]}}}
    rule = {"name": f"{kind} equals {value}", "matchFeatures": [match]}
    group = GROUP.of(_name(kind, value), labels, {"featureGroupRules": [rule]})
    group["metadata"]["annotations"] = {"topograph.run/label-key": label_key, "topograph.run/label-value": value}
    return group


def _name(kind: str, text: str) -> str:
    start, end = f"topograph-{kind}-", f"-{sha256(text.encode()).hexdigest()[:8]}"
    slug = re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")
    return start + slug[: _MAX_NAME - len(start) - len(end)].rstrip("-") + end
