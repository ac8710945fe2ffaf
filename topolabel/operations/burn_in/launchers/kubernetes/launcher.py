"""`--launcher kubernetes`: each test is an Indexed Job, with a pod on each of its nodes."""

import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TypeVar

from topolabel.base.errors import InputError, WriteError
from topolabel.base.grouping import grouped
from topolabel.clients import kubernetes
from topolabel.clients.http import HttpError
from topolabel.clients.kubernetes import Kubernetes
from topolabel.collectors.jobs.workloads import logs
from topolabel.model import label_keys as keys
from topolabel.model.burn_in import Plane, Subject, Trial
from topolabel.model.kube_node import KubeObject
from topolabel.model.snapshot import Snapshot
from topolabel.operations.burn_in.launchers.contract import LaunchRequest, Phase, Remains, Survey
from topolabel.operations.burn_in.launchers.kubernetes import manifests, status, survey
from topolabel.operations.burn_in.launchers.kubernetes.manifests import SshKeys, TrialJob
from topolabel.operations.burn_in.launchers.kubernetes.settings import KubernetesLaunchSettings
from topolabel.operations.burn_in.launchers.kubernetes.status import TrialPod, TrialState

Answer = TypeVar("Answer")

_LONGEST_OUTAGE = 300  # seconds
_PAUSE_IN_AN_OUTAGE = 2
_REST = 0.2  # seconds between two looks at the tests, and more for each pod that a look lists
_REST_FOR_A_POD = 0.005
_LOG_LINES = 25_000  # with NCCL_DEBUG, thousands come between a table's header and its rows
_REFUSALS = (400, 403, 404, 422)
_WITH_ALL_IT_OWNS = {"propagationPolicy": "Background"}  # by default, a Job's pods would stay


class KubernetesLauncher:
    def __init__(self, settings: KubernetesLaunchSettings, request: LaunchRequest) -> None:
        self.settings = settings
        self.request = request
        self.client = Kubernetes()
        self._is_mpi = request.workload.start == "mpi"
        self._of_this_run = {"labelSelector": f"{keys.BURN_IN}={request.run_id}"}
        # A run that is resumed has its old id, and the old objects may not have gone yet.
        self._name_start = f"burn-in-{request.run_id}-{secrets.token_hex(2)}"
        self._allocatable: dict[str, int] = {}
        self._states: dict[Trial, TrialState] = {}
        self._set_up_works = False
        self._next_look = 0.0

    def survey(self, snapshot: Snapshot) -> Survey:
        cluster = _patiently(lambda: survey.cluster_nodes(self.client, self.settings, self.request.run_id))
        self._allocatable = {name: node.allocatable for name, node in cluster.items()}
        return survey.survey(snapshot, cluster, self.request)

    def start(self, trial: Trial, subjects: Sequence[Subject]) -> None:
        if not self.request.workload.image:
            needs = "its command, sshd and Open MPI" if self._is_mpi else "its command"
            raise InputError(f"on Kubernetes the workload needs an `image` that holds {needs}; give it in --workload")
        test = self._plan(trial, subjects)
        self._states[trial] = TrialState()
        try:
            made = self._create(manifests.job(test, self.settings, self.request))
            for item in manifests.belongings(test, made, _new_ssh_keys() if self._is_mpi else None):
                self._create(item)
        except HttpError as error:
            if error.status not in _REFUSALS:
                raise
            said = str(error).partition(f" with {error.status}: ")[2]  # the URL would crowd it out of a report
            self._states[trial] = status.ended(Remains(set_up_error=f"Kubernetes refused it: {said}"))

    def poll(self) -> Mapping[Trial, Phase]:
        if time.monotonic() >= self._next_look:
            _patiently(self._look)
        return {trial: state.phase for trial, state in self._states.items()}

    def collect(self, trial: Trial) -> Remains:
        if self._states[trial].phase is not Phase.ENDED:
            self.poll()
        state = self._states[trial]
        remains = status.with_logs(state, *self._logs(state.pods), is_mpi=self._is_mpi)
        if state.phase is Phase.QUEUED and remains.not_run and (warning := self._last_warning(state.pods)):
            remains = remains._replace(not_run=f"{remains.not_run} ({warning})")
        job = kubernetes.path(self._jobs, self._name(trial))
        _patiently(lambda: self.client.delete(job, query=_WITH_ALL_IT_OWNS))
        del self._states[trial]
        return remains

    def clear(self) -> None:
        """It waits out no long outage, as it also runs on the way out. The pods need not wait for the collector."""
        self._states.clear()
        try:
            for collection in (self._jobs, self._pods):
                self.client.delete(collection, query=self._of_this_run | _WITH_ALL_IT_OWNS)
        except HttpError as error:
            by_hand = f"kubectl delete jobs -n {self._namespace} -l {self._of_this_run['labelSelector']}"
            raise WriteError(
                f"cannot remove this run's tests: {error}. `{by_hand}` removes any that are left"
            ) from None

    @cached_property
    def _namespace(self) -> str:
        return self.settings.namespace or self.client.own_namespace() or "default"

    @property
    def _jobs(self) -> str:
        return kubernetes.namespaced(self._namespace, "jobs", "/apis/batch/v1")

    @property
    def _pods(self) -> str:
        return kubernetes.namespaced(self._namespace, "pods")

    @property
    def _events(self) -> str:
        return kubernetes.namespaced(self._namespace, "events")

    @cached_property
    def _has_compute_domains(self) -> bool:
        served = _patiently(lambda: self.client.get(f"/apis/{manifests.COMPUTE_DOMAIN_API}"))
        return bool(served and any(each["name"] == "computedomains" for each in served["resources"]))

    def _name(self, trial: Trial) -> str:
        return f"{self._name_start}-{trial.round}-{trial.number}"

    def _plan(self, trial: Trial, subjects: Sequence[Subject]) -> TrialJob:
        gpus = ranks = self.request.workload.gpus_per_node
        if gpus is None:
            gpus = min(self._allocatable.get(each.name) or each.gpus or 1 for each in subjects)
            # Where GPUs are shared by time, Kubernetes counts each of them several times.
            ranks = min(gpus, *(each.gpus or gpus for each in subjects))
        return TrialJob(
            name=self._name(trial),
            trial=trial,
            gpus=gpus,
            ranks=ranks or 1,
            has_compute_domain=trial.plane is Plane.NVLINK and self._has_compute_domains,
        )

    def _create(self, item: KubeObject) -> KubeObject:
        collection = manifests.collection_of(item, self._namespace)
        try:
            # Without Strict, a misspelt key in the site's settings would be dropped in silence.
            return _patiently(lambda: self.client.call("POST", collection, item, query={"fieldValidation": "Strict"}))
        except HttpError as error:
            if error.status != 409:
                raise
        # An earlier try made it, and its answer was lost.
        url = kubernetes.path(collection, item["metadata"]["name"])
        return _patiently(lambda: self.client.call("GET", url)) if item["kind"] == "Job" else item

    def _look(self) -> None:
        """Three listings at most, however many tests there are."""
        open_trials = [trial for trial, state in self._states.items() if state.phase is not Phase.ENDED]
        if not open_trials:
            return
        jobs = {
            job["metadata"]["name"]: {"spec": {"completions": job["spec"]["completions"]}, "status": job.get("status")}
            for job in self.client.items(self._jobs, query=self._of_this_run)
        }
        all_pods = [status.pod_of(item) for item in self.client.items(self._pods, query=self._of_this_run)]
        by_job = grouped(all_pods, lambda pod: pod.job)
        pods = {trial: by_job.get(self._name(trial), []) for trial in open_trials}
        refusals = self._refusals() if any(len(own) < len(trial.nodes) for trial, own in pods.items()) else {}
        self._set_up_works |= any(pod.has_started for own in pods.values() for pod in own)
        for trial, own in pods.items():
            name = self._name(trial)
            self._states[trial] = status.state_of(
                jobs.get(name), own, refusals.get(name), is_mpi=self._is_mpi, set_up_works=self._set_up_works
            )
        self._next_look = time.monotonic() + _REST + _REST_FOR_A_POD * len(all_pods)

    def _refusals(self) -> dict[str, str]:
        """By Job. Only an Event tells that admission or a quota has refused a pod."""
        events = self.client.items(self._events, query={"fieldSelector": "reason=FailedCreate,involvedObject.kind=Job"})
        return {event["involvedObject"]["name"]: said for event in events if (said := status.refusal_in(event))}

    def _last_warning(self, pods: Sequence[TrialPod]) -> str | None:
        """A pod whose volume or claim cannot be prepared says only ContainerCreating."""
        if not (pod := next((pod for pod in pods if pod.node and not pod.has_started), None)):
            return None
        query = {"fieldSelector": f"type=Warning,reason!=FailedScheduling,involvedObject.uid={pod.uid}"}
        events = _patiently(lambda: list(self.client.items(self._events, query=query)))
        return events[-1].get("message") if events else None

    def _logs(self, pods: Sequence[TrialPod]) -> tuple[dict[str, str], dict[str, str]]:
        """The texts, and the reasons for those that could not be read. A node that is down gives none."""
        texts: dict[str, str] = {}
        unread: dict[str, str] = {}
        options = {"container": manifests.CONTAINER}

        def read(name: str) -> None:
            try:
                texts[name] = logs.tail(self.client, self._namespace, name, options, _LOG_LINES)
                unread.pop(name, None)
            except HttpError as error:
                unread[name] = str(error)

        with ThreadPoolExecutor(kubernetes.CONNECTIONS) as pool:
            list(pool.map(read, [pod.name for pod in pods if pod.has_started]))
            if unread:  # it may have been the API server that was away
                _patiently(lambda: self.client.call("GET", "/version"))
                list(pool.map(read, list(unread)))
        return texts, unread


def _patiently(call: Callable[[], Answer]) -> Answer:
    """The tests go on while the API server is away, so a short outage is waited out."""
    deadline = time.monotonic() + _LONGEST_OUTAGE
    while True:
        try:
            return call()
        except HttpError as error:
            may_pass = error.status is None or error.status in (410, 429) or error.status >= 500
            if not may_pass or time.monotonic() > deadline:
                raise
        time.sleep(_PAUSE_IN_AN_OUTAGE)


def _new_ssh_keys() -> SshKeys:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

    key = Ed25519PrivateKey.generate()
    return SshKeys(
        private=key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()).decode(),
        public=key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode() + "\n",
    )
