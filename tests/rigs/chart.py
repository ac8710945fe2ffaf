"""The chart on the real API server. There is no kubelet, so each pod's container is a local process."""

import base64
import json
from itertools import count

from tests.rigs import without_extras
from tests.support import ROOT, save

CHART = ROOT / "deploy/chart"
NAMESPACE = "topolabel"
_IN_NAMESPACE = f"/api/v1/namespaces/{NAMESPACE}"
_KINDS = {"agent": ("apps", "daemonsets"), "burn-in": ("batch", "cronjobs")}


class Release:
    def __init__(self, kube, start_daemon, folder, values, name="topolabel"):
        self.kube = kube
        self.name = name
        self._start_daemon = start_daemon
        self._folder = folder / f"release-{name}"
        self._numbers = count()
        runtime = {"metadata": {"name": "nvidia"}, "handler": "nvidia"}
        kube.request("POST", "/apis/node.k8s.io/v1/runtimeclasses", runtime)
        kube.add_namespace(NAMESPACE)
        self.upgrade(values)

    def upgrade(self, values):
        file = save(self._folder, "values.json", json.dumps(values))
        self.kube.tool("helm", "upgrade", "--install", self.name, CHART, "-n", NAMESPACE, "-f", file)

    def uninstall(self):
        self.kube.tool("helm", "uninstall", self.name, "-n", NAMESPACE)

    def template(self, component):
        """Of the pods of `agent`, `controller`, `server`, `fabric` or `burn-in`."""
        group, kind = _KINDS.get(component, ("apps", "deployments"))
        path = f"/apis/{group}/v1/namespaces/{NAMESPACE}/{kind}?labelSelector=app.kubernetes.io/component={component}"
        (template,) = [
            item["spec"].get("jobTemplate", item)["spec"]["template"]
            for item in self.kube.api("GET", path)["items"]
            if item["metadata"]["annotations"]["meta.helm.sh/release-name"] == self.name
        ]
        return template

    def add_pod(self, component, node=None):
        template = self.template(component)
        metadata = template["metadata"] | {"name": f"{self.name}-{component}-{next(self._numbers)}"}
        spec = template["spec"] | {"nodeName": node}
        return self.kube.api("POST", f"{_IN_NAMESPACE}/pods", {"metadata": metadata, "spec": spec})

    def token(self, pod):
        return self.kube.token_of(pod["spec"]["serviceAccountName"], pod["metadata"]["name"])

    def environment(self, pod):
        return {entry["name"]: self._value(entry, pod) for entry in pod["spec"]["containers"][0].get("env", ())}

    def command(self, pod):
        """The container's arguments and environment, with its volumes as local folders and its own token."""
        (container,) = pod["spec"]["containers"]
        folders = self.mount(pod)
        environment = {name: _localised(value, folders) for name, value in self.environment(pod).items()}
        environment["KUBECONFIG"] = str(self.kube.kubeconfig(self.token(pod)))
        return [_localised(argument, folders) for argument in container["args"]], environment

    def start(self, component, *more_arguments, node=None, **more_environment):
        """A Ready pod and its process. The pod is the daemon's `pod`."""
        pod = self.add_pod(component, node)
        arguments, environment = self.command(pod)
        if component == "agent":
            environment |= without_extras(self._folder)
        daemon = self._start_daemon(*arguments, *more_arguments, **environment | more_environment)
        daemon.pod = pod
        self.kube.set_pod_ready(pod, True)
        return daemon

    def mount(self, pod):
        """Makes a local folder for each volume, and gives them by their paths in the container.

        A host's device becomes a plain file, which the pods of one node share.
        """
        volumes = {volume["name"]: volume for volume in pod["spec"].get("volumes", ())}
        mounts = [
            mount
            for mount in pod["spec"]["containers"][0].get("volumeMounts", ())
            if "projected" not in volumes[mount["name"]]
        ]
        folders = {mount["mountPath"]: self._folder / pod["metadata"]["name"] / mount["name"] for mount in mounts}
        for mount in mounts:
            if "hostPath" in volumes[mount["name"]]:
                folders[mount["mountPath"]] = self.device(pod["spec"]["nodeName"], mount["name"])
                continue
            folder = folders[mount["mountPath"]]
            folder.mkdir(parents=True, exist_ok=True)
            for name, text in self._files(volumes[mount["name"]]).items():
                save(folder, name, _localised(text, folders))
        return folders

    def device(self, node, name):
        file = self._folder / f"{node}-{name}"
        file.touch()
        return file

    def _files(self, volume):
        if "configMap" in volume:
            return self.kube.api("GET", f"{_IN_NAMESPACE}/configmaps/{volume['configMap']['name']}").get("data", {})
        if "secret" in volume:
            data = self.kube.api("GET", f"{_IN_NAMESPACE}/secrets/{volume['secret']['secretName']}")["data"]
            return {name: base64.b64decode(value).decode() for name, value in data.items()}
        return {}

    def _value(self, entry, pod):
        if "valueFrom" not in entry:
            return entry.get("value", "")
        if secret := entry["valueFrom"].get("secretKeyRef"):
            return self._files({"secret": {"secretName": secret["name"]}})[secret["key"]]
        part, field = entry["valueFrom"]["fieldRef"]["fieldPath"].split(".")
        return pod[part].get(field, "")


def _localised(text, folders):
    for path, folder in folders.items():
        text = str(folder) if text == path else text
        text = text.removesuffix(path) + str(folder) if text.endswith(f"={path}") else text
        for before in ("=", " "):
            text = text.replace(f"{before}{path}/", f"{before}{folder}/")
    return text
