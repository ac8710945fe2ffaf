"""The objects of one test: an Indexed Job, and what its pods need, which the Job owns."""

import math
from collections.abc import Mapping
from functools import cache, reduce
from importlib.resources import files
from typing import Any, NamedTuple

from topolabel.clients.kubernetes import namespaced
from topolabel.model import label_keys as keys
from topolabel.model.burn_in import Trial
from topolabel.model.kube_node import KubeObject
from topolabel.model.kube_pod import COMPLETION_INDEX, GPU_RESOURCE
from topolabel.operations.burn_in.launchers.contract import LaunchRequest
from topolabel.operations.burn_in.launchers.kubernetes.settings import KubernetesLaunchSettings

CONTAINER = "test"
COMPUTE_DOMAIN_API = "resource.nvidia.com/v1beta1"
# Kubernetes' deadlines are only for when the caller is killed. A Job's counts the queue too, and a pod's counts
# the image pull and the wait for its partners, so both get this many seconds on top of the test's own time.
_TIME_IN_THE_QUEUE = 86400
_TIME_TO_START = 3600
_KEPT_AFTER_THE_END = 3600
_KEYS_FOLDER = "/etc/topolabel-ssh"
_MASTER_PORT = 29500
_CHANNEL = "compute-domain-channel"
_TOLERATIONS = (
    {"key": keys.QUARANTINE, "operator": "Exists", "effect": "NoSchedule"},
    {"key": GPU_RESOURCE, "operator": "Exists"},
)
_POD_DEFAULTS = {
    "automountServiceAccountToken": False,
    "enableServiceLinks": False,
    "dnsPolicy": "ClusterFirstWithHostNet",  # the same as the usual one, unless the site asks for the host's network
    "terminationGracePeriodSeconds": 10,
}


class TrialJob(NamedTuple):
    name: str  # of every object of the test
    trial: Trial
    gpus: int  # that each pod asks for
    ranks: int  # on each node
    has_compute_domain: bool


class SshKeys(NamedTuple):
    private: str
    public: str


def collection_of(item: KubeObject, namespace: str) -> str:
    root = "/api" if item["apiVersion"] == "v1" else "/apis"
    return namespaced(namespace, f"{item['kind'].lower()}s", f"{root}/{item['apiVersion']}")


def tolerations(settings: KubernetesLaunchSettings) -> list[KubeObject]:
    return list(_merged(settings.pod.get("tolerations", []), list(_TOLERATIONS)))


def job(test: TrialJob, settings: KubernetesLaunchSettings, request: LaunchRequest) -> KubeObject:
    metadata = {"labels": settings.labels | {keys.BURN_IN: request.run_id}, "annotations": settings.annotations}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": metadata | {"name": test.name},
        "spec": {
            "completionMode": "Indexed",
            "completions": len(test.trial.nodes),
            "parallelism": len(test.trial.nodes),
            # With backoffLimit, the first failure would delete the other pods, and their logs with them.
            "backoffLimitPerIndex": 0,
            "podReplacementPolicy": "Failed",
            "activeDeadlineSeconds": math.ceil(request.timeout) + _TIME_IN_THE_QUEUE,
            "ttlSecondsAfterFinished": _KEPT_AFTER_THE_END,
            "template": {"metadata": metadata, "spec": _pod(test, settings, request)},
        },
    }


def belongings(test: TrialJob, made_job: KubeObject, ssh_keys: SshKeys | None) -> list[KubeObject]:
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": test.name, "uid": made_job["metadata"]["uid"]}
    labels = {keys.BURN_IN: made_job["metadata"]["labels"][keys.BURN_IN]}
    items: list[KubeObject] = []
    if ssh_keys:
        items.append({"apiVersion": "v1", "kind": "Secret", "immutable": True, "stringData": ssh_keys._asdict()})
    headless = {"clusterIP": "None", "selector": {"batch.kubernetes.io/job-name": test.name}}
    items.append({"apiVersion": "v1", "kind": "Service", "spec": headless})
    if test.has_compute_domain:
        # The driver makes the template. Its older mode needs the number of nodes, and its newer one allows it.
        domain = {"numNodes": len(test.trial.nodes), "channel": {"resourceClaimTemplate": {"name": test.name}}}
        items.append({"apiVersion": COMPUTE_DOMAIN_API, "kind": "ComputeDomain", "spec": domain})
    return [item | {"metadata": {"name": test.name, "labels": labels, "ownerReferences": [owner]}} for item in items]


def _pod(test: TrialJob, settings: KubernetesLaunchSettings, request: LaunchRequest) -> KubeObject:
    pod: KubeObject = {
        "restartPolicy": "Never",
        "subdomain": test.name,
        "activeDeadlineSeconds": math.ceil(request.timeout) + _TIME_TO_START,
        "affinity": _affinity(test.trial),
        "tolerations": list(_TOLERATIONS),
        # NCCL needs far more shared memory than a container's 64 MB.
        "volumes": [{"name": "topolabel-shm", "emptyDir": {"medium": "Memory"}}],
    }
    container: KubeObject = {
        "name": CONTAINER,
        "image": request.workload.image,
        "command": ["/bin/sh", "-c", _literal(_start_script()), "topolabel"],
        "args": [_literal(word) for word in request.workload.command],
        "env": _environment(test, request),
        "resources": {"limits": {GPU_RESOURCE: test.gpus} if test.gpus else {}},
        "volumeMounts": [{"name": "topolabel-shm", "mountPath": "/dev/shm"}],
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }
    if request.workload.start == "mpi":
        pod["volumes"].append({"name": "topolabel-ssh", "secret": {"secretName": test.name}})
        container["volumeMounts"].append({"name": "topolabel-ssh", "mountPath": _KEYS_FOLDER, "readOnly": True})
    if test.has_compute_domain:
        pod["resourceClaims"] = [{"name": _CHANNEL, "resourceClaimTemplateName": test.name}]
        container["resources"]["claims"] = [{"name": _CHANNEL}]
    pod["containers"] = [_merged(settings.container, container)]
    return dict(reduce(_merged, (_POD_DEFAULTS, settings.pod, pod)))


def _affinity(trial: Trial) -> KubeObject:
    """A pod also waits for those of an earlier test to be gone from its node."""
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    # Kubernetes takes only one name in each term.
    terms = [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]} for node in trial.nodes]
    any_test = {"matchExpressions": [{"key": keys.BURN_IN, "operator": "Exists"}]}
    return {
        "nodeAffinity": {required: {"nodeSelectorTerms": terms}},
        "podAntiAffinity": {required: [{"labelSelector": any_test, "topologyKey": keys.HOSTNAME}]},
    }


def _environment(test: TrialJob, request: LaunchRequest) -> list[KubeObject]:
    pods = [f"{test.name}-{index}.{test.name}" for index in range(len(test.trial.nodes))]
    index = f"metadata.annotations['{COMPLETION_INDEX}']"
    values = {"TOPOLABEL_START": request.workload.start, "TOPOLABEL_PODS": " ".join(pods)}
    if request.workload.start == "mpi":
        values |= {"TOPOLABEL_RANKS": str(test.ranks), "TOPOLABEL_KEYS": _KEYS_FOLDER}
        fields = {"TOPOLABEL_INDEX": index, "TOPOLABEL_ADDRESS": "status.podIP"}
    else:
        shape = {"MASTER_ADDR": pods[0], "MASTER_PORT": _MASTER_PORT, "NNODES": len(pods), "NPROC_PER_NODE": test.ranks}
        values |= {prefix + name: str(value) for prefix in ("", "PET_") for name, value in shape.items()}
        fields = {"NODE_RANK": index, "PET_NODE_RANK": index}
    values = request.workload.environment(test.trial) | values
    return [
        *({"name": name, "value": _literal(value)} for name, value in values.items() if name not in fields),
        *({"name": name, "valueFrom": {"fieldRef": {"fieldPath": field}}} for name, field in fields.items()),
    ]


@cache
def _start_script() -> str:
    return (files(__package__) / "start.sh").read_text()


def _literal(text: str) -> str:
    """The kubelet expands `$(NAME)` in a command and in a variable's value, and makes `$` of `$$`."""
    return text.replace("$", "$$")


def _merged(under: Any, over: Any) -> Any:
    if isinstance(under, Mapping) and isinstance(over, Mapping):
        return {**under} | {key: _merged(under.get(key), value) for key, value in over.items()}
    return [*under, *over] if isinstance(under, list) and isinstance(over, list) else over
