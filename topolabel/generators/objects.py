"""What Kueue's, KAI's and Volcano's objects share."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

from topolabel.base import yaml_text
from topolabel.base.errors import InputError
from topolabel.base.option import Option
from topolabel.generators import labels, levels
from topolabel.generators.contract import Generated, GeneratorRequest
from topolabel.generators.levels import Levels
from topolabel.model.kube_node import KubeNode, KubeObject
from topolabel.model.snapshot import Snapshot

NAME_OPTION = Option(name="name", metavar="NAME", help="The name to give the objects. Default: topolabel.")
NAME_PATTERN = r"^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"
MANAGED_BY = "app.kubernetes.io/managed-by"
INSTANCE = "app.kubernetes.io/instance"


class ObjectKind(NamedTuple):
    api_version: str
    kind: str
    plural: str
    is_one_of_many: bool = False  # one for each node or group, so those that are no longer wanted are deleted
    selector: str = ""  # where others have many, the ones to look at
    is_immutable: bool = False  # so a change is a deletion and a creation

    def of(self, name: str, labels: Mapping[str, str], spec: KubeObject) -> KubeObject:
        metadata = {"name": name, "labels": dict(labels)}
        return {"apiVersion": self.api_version, "kind": self.kind, "metadata": metadata, "spec": spec}


def own_labels(instance: str) -> dict[str, str]:
    return {MANAGED_BY: "topolabel", INSTANCE: instance}


def is_own(stored: KubeObject, instance: str) -> bool:
    """Release 0.1.0 wrote no instance, but began each name with it."""
    name, labels = stored["metadata"]["name"], stored["metadata"].get("labels") or {}
    is_this_instances = labels[INSTANCE] == instance if INSTANCE in labels else f"{name}-".startswith(f"{instance}-")
    return labels.get(MANAGED_BY) == "topolabel" and is_this_instances


def as_yaml(
    build: Callable[[Levels, str], list[KubeObject]], snapshot: Snapshot, request: GeneratorRequest
) -> Generated:
    name = request.options["name"] or request.name
    if not re.fullmatch(NAME_PATTERN, name):
        raise InputError("--name takes lower-case letters, digits and dashes")
    scheme = request.policy.scheme
    if scheme.domain_source:  # someone else's label is taken to group the nodes as ours would
        scheme = replace(scheme, accelerator=scheme.domain_source, domain_source=None)
    by_node, findings = labels.for_new_nodes(snapshot, replace(request.policy, scheme=scheme))
    found = levels.of([KubeNode(name=node, labels=own) for node, own in by_node.items()], scheme)
    found = found.narrowed(request.policy.node_selector)
    return Generated(text=yaml_text.dump(*build(found, name)), findings=[*findings, *found.findings])
