"""Where the pods run and what they carry: placement, labels, annotations and volumes."""

import json
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from topolabel.migration import secrecy
from topolabel.migration.draft import Draft
from topolabel.migration.old_values import Key, as_text, at

USER = 65532
SCAN_SELECTOR = "feature.node.kubernetes.io/pci-15b3.present"  # the chart's default

_AS_THEY_ARE = {"tolerations": list, "affinity": dict, "priorityClassName": str}
_TEXT_MAPS = ("nodeSelector", "podLabels", "podAnnotations")
_CHARTS_OWN_KEYS = {
    "podLabels": ("app.kubernetes.io/name", "app.kubernetes.io/component", "app.kubernetes.io/instance"),
    "podAnnotations": ("checksum/config",),
}
_LEFT_OUT = "This looks like a secret, so it is not printed. Copy it by hand if it is none."


def carry_main(draft: Draft) -> None:
    _carry_placement(draft, (), draft.components)
    key = ("serviceAccount", "annotations")
    if annotations := text_map(draft, key):
        draft.put_in_pods("serviceAccountAnnotations", annotations, key)
    _carry_volumes(draft)
    if secrets := draft.old.first(("imagePullSecrets",), ("global", "imagePullSecrets")):
        listed = [{"name": item} if isinstance(item, str) else item for item in draft.old.typed(secrets, list)]
        draft.put(("image", "pullSecrets"), listed, secrets)


def carry_broker(draft: Draft, broker: Key | None, scans_fabric: bool, reads_lldp: bool) -> None:
    """The broker's two jobs, nvidia-smi and ibnetdiscover, are the agent's and the scan's."""
    switch = (*broker, "enabled") if broker else None
    if reads_lldp:
        draft.put(("lldp", "enabled"), True)
        draft.to_do("The agents run as root to ask each node's lldpd. Check lldp.socket (docs/switch-fabrics.md).")
    if draft.old.get(switch) is False and not reads_lldp:
        draft.put(("agent", "enabled"), False, switch)
        components = []
    else:
        # The controller then writes every label, so its selector and its keys hold for all of them.
        draft.put(("agent", "reportOnly"), True, switch if draft.old.get(switch) is True else None)
        draft.to_do(
            "An agent on each GPU node reads nvidia-smi. It needs the RuntimeClass nvidia; set "
            'agent.runtimeClassName to "" where that runtime is the default, or agent.enabled to false to go without.'
        )
        components = ["agent"]
    if scans_fabric:
        draft.put(("fabricScan", "enabled"), True)
        draft.to_do("One pod scans the fabric. It is privileged unless fabricScan.rdmaResource names an RDMA resource.")
        components.append("fabricScan")
    if broker and components:
        _carry_placement(draft, broker, components)
    if scans_fabric:
        _place_scan(draft)


def _place_scan(draft: Draft) -> None:
    if selector := draft.values["fabricScan"].get("nodeSelector"):
        # Helm would add the chart's default to it, and the cluster may not have that label.
        draft.put(("fabricScan", "nodeSelector"), {SCAN_SELECTOR: None} | selector)
    else:
        draft.to_do(f"The scan runs on a node with the label {SCAN_SELECTOR}. Else set fabricScan.nodeSelector.")


def _carry_placement(draft: Draft, parent: Key, components: Sequence[str]) -> None:
    for name in (*_TEXT_MAPS, *_AS_THEY_ARE):
        if not (key := draft.old.first((*parent, name))):
            continue
        value = text_map(draft, key) if name in _TEXT_MAPS else draft.old.typed(key, _AS_THEY_ARE[name])
        if name == "affinity" and "topograph" in json.dumps(value.get("podAffinity")):
            draft.to_do("This may ask to run beside Topograph's pods, which will be gone. Check it.", key)
        for component in components if value else ():
            draft.put((component, name), value, key)


def text_map(draft: Draft, parent: Key | None) -> dict[str, str]:
    if not (parent and draft.old.first(parent)):
        return {}
    kept = {}
    for name, value in draft.old.typed(parent, dict).items():
        key = (*parent, name)
        if isinstance(value, dict | list):
            raise draft.old.error(key, "expected text")
        if name in _CHARTS_OWN_KEYS.get(parent[-1], ()):
            draft.no_equal("The chart sets this itself.", key)
        elif name == "prometheus.io/port":
            draft.to_do("Metrics are on port 49023 of the controller, 49022 of the agent, 49021 of the server.", key)
        elif parent[-1].lower().endswith("annotations") and secrecy.is_secret(name, value):
            draft.to_do(_LEFT_OUT, key)
        elif value is not None:
            kept[name] = as_text(value)
    return kept


def named_items(draft: Draft, key: Key | None) -> list[dict[str, Any]]:
    if not key:
        return []
    items: list[Any] = draft.old.typed(key, list)
    if not all(isinstance(item, dict) and isinstance(item.get("name"), str) for item in items):
        raise draft.old.error(key, "expected a list of mappings, each with a name")
    return items


def _carry_volumes(draft: Draft) -> None:
    volumes_key, mounts_key = draft.old.first(("volumes",)), draft.old.first(("volumeMounts",))
    volumes, mounts = named_items(draft, volumes_key), named_items(draft, mounts_key)
    if secrecy.holds_secret(volumes):
        draft.to_do(_LEFT_OUT, volumes_key, mounts_key)
        return
    names = {volume["name"] for volume in volumes}
    if any(mount["name"] not in names for mount in mounts):
        draft.to_do("A mount of a volume that Topograph's chart defined itself is left out.", mounts_key)
    for volume in volumes:
        add(draft, "volumes", _renamed(volume), volumes_key)
    for mount in mounts:
        if mount["name"] in names:
            add(draft, "volumeMounts", _renamed(mount), mounts_key)


def _renamed(item: dict[str, Any]) -> dict[str, Any]:
    """Keeps clear of the chart's own volumes."""
    is_taken = item["name"] in ("config", "data", "token", "tmp", "credentials")
    return item | {"name": f"old-{item['name']}"} if is_taken else item


def _listed(draft: Draft, name: str) -> list[Any]:
    return at(draft.values, (draft.components[0], name)) or []


def add(draft: Draft, name: str, item: Any, origin: Key | None) -> None:
    draft.put_in_pods(name, [*_listed(draft, name), item], origin)


def refer_to_their_namespace(draft: Draft) -> bool:
    has_variable_from_object = any("valueFrom" in variable for variable in _listed(draft, "env"))
    lists = (_listed(draft, "volumes"), _listed(draft, "envFrom"), at(draft.values, ("image", "pullSecrets")))
    return has_variable_from_object or any(lists)


def is_on_a_volume(draft: Draft, path: str) -> bool:
    folders = [str(mount.get("mountPath")) for mount in _listed(draft, "volumeMounts")]
    return any(map(PurePosixPath(path).is_relative_to, folders))
