"""The Kubernetes API as plain JSON. The library finds the cluster and its credentials; its typed models, which
cost 20 MB and are four times slower, are never loaded.
"""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import quote

import urllib3
from kubernetes import config as kube_config
from kubernetes.client import ApiClient, Configuration

from topolabel.base.errors import SourceError
from topolabel.clients import http
from topolabel.clients.http import HttpError
from topolabel.model.kube_node import KubeObject
from topolabel.model.kube_pod import KubePod

NODES = "/api/v1/nodes"
CONNECTIONS = 16
_PAGE = 250
_WATCH_SECONDS = 120
_METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1"
_ADVICE = {
    401: "check the credentials in the kubeconfig",
    403: "grant it in RBAC (docs/chart.md lists what each part needs)",
    429: "the API server is throttling; lower --rate",
}


def path(collection: str, name: str) -> str:
    return f"{collection}/{quote(name, safe='')}"


def namespaced(namespace: str, kind: str, group: str = "/api/v1") -> str:
    return f"{path(f'{group}/namespaces', namespace)}/{kind}"


def _kubeconfig() -> str:
    return os.environ.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")  # noqa: PTH111, since a pod may have no home


def is_configured() -> bool:
    return "KUBERNETES_SERVICE_HOST" in os.environ or any(map(os.path.isfile, _kubeconfig().split(":")))


def _configuration() -> Any:
    """As kubectl does: KUBECONFIG, then ~/.kube/config, then the pod's service account."""
    settings = Configuration()
    file = _kubeconfig()
    in_cluster = "KUBERNETES_SERVICE_HOST" in os.environ and not any(map(os.path.exists, file.split(":")))
    try:
        if in_cluster:
            kube_config.load_incluster_config(settings)
        else:
            kube_config.load_kube_config(file, client_configuration=settings, persist_config=False)
    except Exception as error:  # the library raises many kinds, and a YAML error would quote the file's secrets
        cause = str(error)[:200] if type(error).__name__ == "ConfigException" else "it cannot be read"
        where = "the pod's service account" if in_cluster else file
        raise SourceError(f"no Kubernetes cluster in {where}: {cause.rstrip('.')}. Set KUBECONFIG") from None
    settings.connection_pool_maxsize = CONNECTIONS + 4
    return settings


class Kubernetes:
    def __init__(self) -> None:
        self._settings = _configuration()
        self._pool = ApiClient(self._settings).rest_client.pool_manager

    def _credentials(self) -> dict[str, str]:
        return {entry["key"]: entry["value"] for entry in self._settings.auth_settings().values() if entry["value"]}

    def _send(
        self, method: str, url: str, accept: str, merge: str = "merge", **options: Any
    ) -> urllib3.BaseHTTPResponse:
        headers = {"Accept": accept, "User-Agent": "topolabel"} | self._credentials()
        if method == "PATCH":
            headers["Content-Type"] = f"application/{merge}-patch+json"
        response = http.request(self._pool, method, self._settings.host.rstrip("/") + url, headers=headers, **options)
        if response.status >= 300:
            said = response.reason
            with contextlib.suppress(ValueError, KeyError, TypeError):
                said = json.loads(response.data)["message"]
            advice = f"; {_ADVICE[response.status]}" if response.status in _ADVICE else ""
            raise HttpError(
                f"Kubernetes answered {method} {url} with {response.status}: {said}{advice}", response.status
            )
        return response

    def call(self, method: str, url: str, body: Any = None, *, metadata: bool = False, **options: Any) -> KubeObject:
        """PATCH is a merge patch: server-side apply would bring a deleted node back."""
        accept = _METADATA.format("") if metadata else "application/json"
        answer: KubeObject = http.json_of(self._send(method, url, accept, body=body, **options), "Kubernetes")
        return answer

    def get(self, url: str, **options: Any) -> KubeObject | None:
        try:
            return self.call("GET", url, **options)
        except HttpError as error:
            if error.status == 404:
                return None
            raise

    def delete(self, url: str, **options: Any) -> None:
        try:
            self.call("DELETE", url, **options)
        except HttpError as error:
            if error.status != 404:
                raise

    def text(self, url: str, query: Mapping[str, Any]) -> str:
        return self._send("GET", url, "*/*", query=query, timeout=20, retries=0).data.decode(errors="replace")

    def pages(self, url: str, metadata: bool = False, query: Mapping[str, str] | None = None) -> Iterator[KubeObject]:
        accept = _METADATA.format("List") if metadata else "application/json"
        token = ""
        while True:
            asked = {**(query or {}), "limit": _PAGE, "continue": token}
            page = http.json_of(self._send("GET", url, accept, query=asked, timeout=60), "Kubernetes")
            page["items"] = page.get("items") or []
            yield page
            if not (token := page["metadata"].get("continue")):
                return

    def items(self, url: str, metadata: bool = False, query: Mapping[str, str] | None = None) -> Iterator[KubeObject]:
        return (item for page in self.pages(url, metadata, query) for item in page["items"])

    def watch(self, url: str, version: str, selector: str = "") -> Iterator[tuple[str, KubeObject]]:
        """Ends when the server closes the watch. A version that is too old raises with status 410."""
        query = {"watch": 1, "resourceVersion": version, "allowWatchBookmarks": 1, "timeoutSeconds": _WATCH_SECONDS}
        query["labelSelector"] = selector
        accept = "application/json"
        response = self._send("GET", url, accept, query=query, timeout=_WATCH_SECONDS + 15, retries=0, stream=True)
        try:
            for line in response:
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise HttpError(f"the watch ended: {event['object'].get('message')}", event["object"].get("code"))
                yield event["type"], event["object"]
        except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
            raise HttpError(f"the watch broke: {type(error).__name__}") from None
        finally:
            response.close()

    def run_in(self, namespace: str, pod: KubePod, command: Sequence[str]) -> str:
        """The command's output, as `kubectl exec` would get it."""
        from topolabel.clients import pod_exec

        url = f"{self._settings.host.rstrip('/')}{path(namespaced(namespace, 'pods'), pod.name)}/exec"
        return pod_exec.run(self._settings, url, self._credentials(), pod, command)

    @cached_property
    def _user(self) -> KubeObject:
        review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
        try:
            user: KubeObject = self.call("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", review)
        except HttpError as error:
            if error.status in (403, 404):
                return {}
            raise
        return dict(user["status"]["userInfo"])

    def own_namespace(self) -> str | None:
        if namespace := os.environ.get("POD_NAMESPACE"):
            return namespace
        name: str = self._user.get("username", "")
        return name.split(":")[2] if name.startswith("system:serviceaccount:") else None

    def own_pod(self) -> str | None:
        """`namespace/name/uid`, from the downward API or else from a pod-bound token."""
        if name := os.environ.get("POD_NAME"):
            return f"{self.own_namespace() or 'default'}/{name}/{os.environ.get('POD_UID', '')}"
        extra = self._user.get("extra", {})
        name, uid = (extra.get(f"authentication.kubernetes.io/pod-{key}", [""])[0] for key in ("name", "uid"))
        return f"{self.own_namespace()}/{name}/{uid}" if name else None
