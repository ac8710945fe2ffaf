"""Real etcd and kube-apiserver on loopback, with no kubelet. The scheduler and controllers start on request."""

import contextlib
import json
import secrets
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import urllib3

from tests.rigs import eventually, program

NODES = "/api/v1/nodes"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def path_of(pod):
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


class ControlPlane:
    def __init__(self, folder):
        self.folder = folder
        self.processes = {}
        self.token = secrets.token_hex(16)
        self.port, self.etcd_port = free_port(), free_port()
        self.url = f"https://127.0.0.1:{self.port}"

    def _spawn(self, name, *arguments):
        with (self.folder / f"{name}.log").open("a") as log:
            command = [program(name), *" ".join(arguments).split()]
            self.processes[name] = subprocess.Popen(
                command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def start(self):
        for arguments in (
            "ecparam -name prime256v1 -genkey -noout -out sa.key",
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout tls.key -out tls.crt -days 2 "
            "-subj /CN=rig -addext subjectAltName=IP:127.0.0.1",
        ):
            subprocess.run([program("openssl"), *arguments.split()], cwd=self.folder, check=True, capture_output=True)
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        self.pool = urllib3.PoolManager(ca_certs=str(self.folder / "tls.crt"), maxsize=8, timeout=120)
        client, peer = f"http://127.0.0.1:{self.etcd_port}", f"http://127.0.0.1:{free_port()}"
        self._spawn(
            "etcd",
            f"--data-dir etcd --listen-client-urls {client} --advertise-client-urls {client} --listen-peer-urls {peer}",
            f"--initial-advertise-peer-urls {peer} --initial-cluster default={peer}",
        )
        self.start_api_server()

    def start_api_server(self):
        self._spawn(
            "kube-apiserver",
            f"--etcd-servers http://127.0.0.1:{self.etcd_port} --bind-address 127.0.0.1 --secure-port {self.port}",
            "--advertise-address 127.0.0.1 --endpoint-reconciler-type none --tls-cert-file tls.crt",
            "--tls-private-key-file tls.key --token-auth-file tokens.csv --authorization-mode Node,RBAC",
            f"--service-cluster-ip-range 10.96.0.0/16 --service-account-issuer {self.url} --allow-privileged",
            "--service-account-key-file sa.key --service-account-signing-key-file sa.key",
            "--disable-admission-plugins TaintNodesByCondition",
        )

        def ready():
            with contextlib.suppress(urllib3.exceptions.HTTPError):
                return self.request("GET", "/readyz").status == 200

        eventually(ready, "the API server's start")

    @contextlib.contextmanager
    def scheduling(self, controllers="daemonset"):
        common = f"--kubeconfig {self.kubeconfig()} --leader-elect=false --secure-port 0 --kube-api-qps 500"
        self._spawn("kube-scheduler", common)
        self._spawn("kube-controller-manager", common, f"--controllers {controllers}")
        try:
            yield
        finally:
            self.stop("kube-scheduler", "kube-controller-manager")

    def stop(self, *names):
        for name in names or list(self.processes):
            process = self.processes.pop(name)
            process.kill()
            process.wait()

    def kubeconfig(self, token=None):
        file = self.folder / f"kubeconfig-{secrets.token_hex(4)}"
        cluster = {"server": self.url, "certificate-authority": str(self.folder / "tls.crt")}
        config = {
            "current-context": "rig",
            "clusters": [{"name": "rig", "cluster": cluster}],
            "users": [{"name": "rig", "user": {"token": token or self.token}}],
            "contexts": [{"name": "rig", "context": {"cluster": "rig", "user": "rig"}}],
        }
        file.write_text(json.dumps({"apiVersion": "v1", "kind": "Config"} | config))
        return file

    def request(self, method, path, body=None, token=None):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {token or self.token}", "Content-Type": kind}
        return self.pool.request(method, self.url + path, body=body and json.dumps(body), headers=headers)

    def api(self, method, path, body=None):
        response = self.request(method, path, body)
        assert response.status < 300, response.data
        return response.json()

    def tool(self, name, *arguments, stdin=None):
        command = [program(name), "--kubeconfig", self.kubeconfig(), *arguments]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def install_crds(self, *files):
        for file in files:
            self.tool("kubectl", "apply", "--server-side", "-f", file)
        for crd in self.api("GET", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions")["items"]:
            spec = crd["spec"]
            version = next(version["name"] for version in spec["versions"] if version["storage"])
            path = f"/apis/{spec['group']}/{version}/{spec['names']['plural']}"
            eventually(lambda path=path: self.request("GET", path).status == 200, path)

    def clear(self):
        self.api("DELETE", NODES)
        for namespace in self.api("GET", "/api/v1/namespaces")["items"]:
            name = namespace["metadata"]["name"]
            if not name.startswith("kube-"):
                self.api("DELETE", f"/api/v1/namespaces/{name}/pods?gracePeriodSeconds=0")
                self.api("DELETE", f"/api/v1/namespaces/{name}/events")
                self.api("DELETE", f"/apis/coordination.k8s.io/v1/namespaces/{name}/leases")

    def add_nodes(self, labels_by_name, provider_ids=None, gpus=0):
        def add(name):
            metadata = {"name": name, "labels": {"kubernetes.io/hostname": name} | labels_by_name[name]}
            status = {
                "capacity": {"cpu": "4", "memory": "8Gi", "pods": "20"} | ({"nvidia.com/gpu": gpus} if gpus else {}),
                "conditions": [{"type": "Ready", "status": "True"}],
            }
            spec = {"providerID": (provider_ids or {}).get(name, "")}
            self.api("POST", NODES, {"metadata": metadata, "spec": spec, "status": status})

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(add, labels_by_name))

    def set_node_ready(self, name, status):
        """`status` is "True", "False", or "Unknown", which is what a node that is powered off has."""
        self.api("PATCH", f"{NODES}/{name}/status", {"status": {"conditions": [{"type": "Ready", "status": status}]}})

    def add_namespace(self, name):
        self.request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})

    def set_pod_ready(self, pod, is_ready):
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": str(is_ready)}]}
        self.api("PATCH", f"{path_of(pod)}/status", {"status": status})

    def delete_pod(self, pod):
        self.api("DELETE", f"{path_of(pod)}?gracePeriodSeconds=0")

    def add_pod(self, name, node=None, namespace="default", account="default", labels=None, **spec):
        self.add_namespace(namespace)
        self.request("POST", f"/api/v1/namespaces/{namespace}/serviceaccounts", {"metadata": {"name": account}})
        spec = {"nodeName": node, "serviceAccountName": account, "containers": [{"name": "c", "image": "none"}]} | spec
        return self.api(
            "POST", f"/api/v1/namespaces/{namespace}/pods", {"metadata": {"name": name, "labels": labels}, "spec": spec}
        )

    def token_of(self, account, pod=None):
        """The token that a pod of this ServiceAccount, in the topolabel namespace, would have."""
        spec = {"boundObjectRef": {"kind": "Pod", "apiVersion": "v1", "name": pod}} if pod else {}
        return self.api("POST", f"/api/v1/namespaces/topolabel/serviceaccounts/{account}/token", {"spec": spec})[
            "status"
        ]["token"]

    def _metadata(self):
        return {node["metadata"]["name"]: node["metadata"] for node in self.api("GET", NODES)["items"]}

    def labels(self, name=None):
        labels = {node: metadata.get("labels", {}) for node, metadata in self._metadata().items()}
        return labels[name] if name else labels

    def values(self, key):
        return {name: labels.get(key) for name, labels in self.labels().items()}

    def annotations(self, name):
        return self._metadata()[name].get("annotations", {})

    def versions(self):
        return {name: metadata["resourceVersion"] for name, metadata in self._metadata().items()}

    def patch(self, name, labels=None, annotations=None):
        self.api("PATCH", f"{NODES}/{name}", {"metadata": {"labels": labels or {}, "annotations": annotations or {}}})
