"""The logs of a workload's pods."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from topolabel.base.errors import SourceError
from topolabel.clients import kubernetes
from topolabel.clients.kubernetes import Kubernetes
from topolabel.collectors.jobs.workloads.pods import JobPod, PodLog
from topolabel.collectors.logs import scanning
from topolabel.collectors.logs.gatherer import Gatherer, Stream

TAIL_LINES = 5000
_MAX_BYTES = 4 * 1024**2  # of one answer
_TAIL_OF_LONG_LINES = 200
_MAX_FAILURES = 200  # each can take a timeout, so a cluster whose kubelets cannot be reached is not asked to the end


def fetch(client: Kubernetes, namespace: str, pod: JobPod, log: PodLog) -> str:
    options = {"container": log.container, "timestamps": "true"} | ({"previous": "true"} if log.previous else {})
    return tail(client, namespace, pod.name, options)


def tail(client: Kubernetes, namespace: str, pod: str, options: Mapping[str, str], lines: int = TAIL_LINES) -> str:
    url = f"{kubernetes.path(kubernetes.namespaced(namespace, 'pods'), pod)}/log"
    query = {**options, "limitBytes": _MAX_BYTES}
    text = client.text(url, query | {"tailLines": lines})
    # The limit cuts off the end, which is the part that matters.
    is_cut = len(text.encode()) >= _MAX_BYTES
    return client.text(url, query | {"tailLines": _TAIL_OF_LONG_LINES}) if is_cut else text


def collect(
    text_of: Callable[[JobPod, PodLog], str], pods: Sequence[JobPod], gatherer: Gatherer, stream: Stream
) -> None:
    """One pod whose node is gone does not cost the others' logs. Each log is dropped once it has been read."""
    if not pods:
        raise SourceError("no pod of it is left on a node, so there are no logs; give saved ones with --logs or --loki")
    failures: list[str] = []
    lock = threading.Lock()

    def read(pod: JobPod) -> None:
        for log in pod.logs:
            if len(failures) >= _MAX_FAILURES:
                return
            try:
                text = text_of(pod, log)
            except SourceError as error:
                failures.append(str(error))
                continue
            own = Stream(
                name=_name(pod, log),
                host=pod.node,
                is_job_output=True,
                host_has_another_name=True,
                counts=stream.counts,
            )
            with lock:
                scanning.scan_text(text, gatherer, own)

    with ThreadPoolExecutor(kubernetes.CONNECTIONS) as pool:
        list(pool.map(read, sorted(pods, key=lambda pod: not pod.mishaps)))
    if failures:
        rest = ", and the rest were not asked for" if len(failures) >= _MAX_FAILURES else ""
        raise SourceError(f"{len(failures)} containers' logs could not be read{rest}: {failures[0]}")


def _name(pod: JobPod, log: PodLog) -> str:
    has_several = len({other.container for other in pod.logs}) > 1
    return pod.name + (f"/{log.container}" if has_several else "") + (" (previous)" if log.previous else "")
