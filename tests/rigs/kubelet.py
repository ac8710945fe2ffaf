"""As much of a kubelet as `exec`, `logs` and a pod's status need. The real API server passes the WebSocket through to it."""

import base64
import contextlib
import hashlib
import json
import ssl
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlparse

from tests.rigs.kubernetes import path_of

_WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


def _frame(channel, text):
    payload = bytes([channel]) + text.encode()
    size = bytes([len(payload)]) if len(payload) < 126 else struct.pack(">BH", 126, len(payload))
    return b"\x82" + size + payload


@contextlib.contextmanager
def serving(kube, *nodes, run=None, log=None):
    """`run(pod, command)` gives a CompletedProcess, and `log(pod, query)` a text, or None where there is none."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            url = urlparse(self.path)
            if url.path.startswith("/containerLogs/"):
                self._send_log(log(url.path.split("/")[3], parse_qs(url.query)))
                return
            done = run(url.path.split("/")[3], parse_qs(url.query)["command"])
            accept = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + _WEBSOCKET_GUID).encode()).digest()
            self.send_response(101)
            self.send_header("Upgrade", "websocket")
            self.send_header("Connection", "Upgrade")
            self.send_header("Sec-WebSocket-Accept", base64.b64encode(accept).decode())
            self.send_header("Sec-WebSocket-Protocol", "v4.channel.k8s.io")
            self.end_headers()
            status = json.dumps({"status": "Failure" if done.returncode else "Success"})
            self.wfile.write(_frame(1, done.stdout) + _frame(2, done.stderr) + _frame(3, status) + b"\x88\x00")
            self.rfile.read(1)  # the client's goodbye
            self.close_connection = True

        def _send_log(self, text):
            body = (text or "").encode()
            self.send_response(404 if text is None else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    server = Server(("127.0.0.1", 0), Handler)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(kube.folder / "tls.crt", kube.folder / "tls.key")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    status = {
        "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": server.server_port}},
    }
    for node in nodes:
        kube.api("PATCH", f"/api/v1/nodes/{node}/status", {"status": status})
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()


RUNNING = {"running": {}}


def waiting(reason, message=""):
    return {"waiting": {"reason": reason, "message": message}}


def exited(code, reason="Error", message=""):
    return {"terminated": {"exitCode": code, "reason": reason, "message": message}}


def report(kube, pod, state, **more):
    """Gives the pod's one container that state. The pod may have gone meanwhile."""
    (container,) = pod["spec"]["containers"]
    phase = "Running" if "running" in state else "Pending"
    if "terminated" in state:
        phase = "Failed" if state["terminated"]["exitCode"] else "Succeeded"
    own = {"name": container["name"], "image": container["image"], "imageID": "", "state": state}
    status = {"phase": phase, "containerStatuses": [own]} | more
    answer = kube.request("PATCH", f"{path_of(pod)}/status", {"status": status})
    assert answer.status in (200, 404), answer.data


@contextlib.contextmanager
def tending(kube, namespace, state_of=None):
    """Lets deleted pods go, and gives each pod that has just been bound `state_of(pod)`, if that is something."""
    stop = threading.Event()

    def tend():
        while not stop.wait(0.2):
            for pod in kube.api("GET", f"/api/v1/namespaces/{namespace}/pods")["items"]:
                is_new = "nodeName" in pod["spec"] and "containerStatuses" not in pod["status"]
                if "deletionTimestamp" in pod["metadata"]:
                    if pod["metadata"]["deletionGracePeriodSeconds"]:
                        kube.request("DELETE", f"{path_of(pod)}?gracePeriodSeconds=0")
                elif is_new and state_of and (state := state_of(pod)):
                    report(kube, pod, state)

    thread = threading.Thread(target=tend, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
