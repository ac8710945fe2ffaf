"""A pod as far as the topology depends on it: an agent's, or a Slurm worker's."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from topolabel.model.kube_node import ready_condition

SLINKY_HOSTNAME = "nodeset.slinky.slurm.net/pod-hostname"
COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index"
GPU_RESOURCE = "nvidia.com/gpu"


def gpus_in(resources: Mapping[str, Any] | None) -> int:
    """Of a container's limits, or of what a node has."""
    count = str((resources or {}).get(GPU_RESOURCE, ""))
    return int(count) if count.isdecimal() else 0


class KubePod(NamedTuple):
    name: str
    uid: str
    node: str | None
    slurm_name: str  # if it is a worker
    container: str  # the one that `kubectl exec` would choose
    is_ready: bool
    is_leaving: bool
    has_ended: bool

    @classmethod
    def of(cls, item: Mapping[str, Any]) -> "KubePod":
        metadata, spec, status = item["metadata"], item["spec"], item.get("status") or {}
        labels, node = metadata.get("labels") or {}, spec.get("nodeName")
        hostname = node if node and spec.get("hostNetwork") else spec.get("hostname") or metadata["name"]
        default_container = (metadata.get("annotations") or {}).get("kubectl.kubernetes.io/default-container")
        is_leaving = "deletionTimestamp" in metadata
        return cls(
            name=metadata["name"],
            uid=metadata["uid"],
            node=node,
            slurm_name=labels.get(SLINKY_HOSTNAME) or labels.get("slurm.node.name") or hostname,
            container=default_container or spec["containers"][0]["name"],
            is_ready=ready_condition(status) == "True" and not is_leaving,
            is_leaving=is_leaving,
            has_ended=status.get("phase") in ("Succeeded", "Failed"),
        )
