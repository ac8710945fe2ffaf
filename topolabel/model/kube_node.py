"""A Kubernetes node as far as it matters here, and a change to it."""

import re
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from topolabel.model.label_keys import (
    CONDITION,
    GPU_CLIQUE,
    GPU_CLIQUE_WRITTEN,
    GPU_OPERATOR_PREFIXES,
    GPU_PRODUCT,
    PREFIX,
    QUARANTINE,
)

_KEPT_ANNOTATIONS = (PREFIX, "topology.slinky.slurm.net/")


def ready_condition(status: Mapping[str, Any]) -> str | None:
    """Of a node or a pod: True, False or Unknown, as text."""
    return next((str(each["status"]) for each in status.get("conditions") or () if each["type"] == "Ready"), None)


class KubeNode(NamedTuple):
    name: str
    labels: Mapping[str, str] = {}
    annotations: Mapping[str, str] = {}
    uid: str = ""
    provider_id: str | None = None
    address: str | None = None
    is_ready: bool = True  # also where Kubernetes has not said
    is_quarantined: bool = False
    is_cordoned: bool = False
    condition_reason: str | None = None  # of our own condition

    @classmethod
    def of(cls, item: Mapping[str, Any]) -> "KubeNode":
        """Most label keys and values repeat on every node, so they are stored once."""
        metadata = item["metadata"]
        labels = {sys.intern(key): sys.intern(value) for key, value in (metadata.get("labels") or {}).items()}
        annotations = (metadata.get("annotations") or {}).items()
        spec, status = item.get("spec") or {}, item.get("status") or {}
        addresses = status.get("addresses") or ()
        return cls(
            name=sys.intern(metadata["name"]),
            labels=labels,
            annotations={
                sys.intern(key): sys.intern(value) for key, value in annotations if key.startswith(_KEPT_ANNOTATIONS)
            },
            uid=metadata.get("uid", ""),
            provider_id=spec.get("providerID"),
            address=next((entry["address"] for entry in addresses if entry["type"] == "InternalIP"), None),
            is_ready=(ready_condition(status) or "True").lower() == "true",
            is_quarantined=any(
                (each["key"], each["effect"]) == (QUARANTINE, "NoSchedule") for each in spec.get("taints") or ()
            ),
            is_cordoned=bool(spec.get("unschedulable")),
            condition_reason=next(
                (each.get("reason", "") for each in status.get("conditions") or () if each["type"] == CONDITION), None
            ),
        )

    def has_labels(self, selector: Mapping[str, str]) -> bool:
        return selector.items() <= self.labels.items()

    @property
    def instance_id(self) -> str | None:
        """The end of the provider id. HyperPod puts its cluster's id in front of the instance's."""
        last = (self.provider_id or "").rpartition("/")[2]
        return re.sub(r"^hyperpod-.*?-(?=i-[0-9a-z]+$)", "", last) or None

    @property
    def has_gpu_operator(self) -> bool:
        return GPU_PRODUCT in self.labels or any(key.startswith(GPU_OPERATOR_PREFIXES) for key in self.labels)

    @property
    def gpu_clique_is_ours(self) -> bool:
        written = self.annotations.get(GPU_CLIQUE_WRITTEN)
        return written is not None and self.labels.get(GPU_CLIQUE, written) == written


class NodePatch(NamedTuple):
    """A merge patch for one node. None removes a key."""

    node: KubeNode
    labels: Mapping[str, str | None]
    annotations: Mapping[str, str | None]

    def applied(self) -> KubeNode:
        labels, annotations = (
            {key: value for key, value in {**present, **changed}.items() if value is not None}
            for present, changed in ((self.node.labels, self.labels), (self.node.annotations, self.annotations))
        )
        return self.node._replace(labels=labels, annotations=annotations)


KubeObject = dict[str, Any]
