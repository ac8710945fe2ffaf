"""Runs a command in a pod, over the API server's WebSocket."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import websocket
from kubernetes.stream import ws_client

from topolabel.base.errors import SourceError
from topolabel.model.kube_pod import KubePod

_TIMEOUT = 30  # seconds


def run(settings: Any, url: str, credentials: Mapping[str, str], pod: KubePod, command: Sequence[str]) -> str:
    query = [("container", pod.container), ("stdout", "true"), ("stderr", "true"), ("command", list(command))]
    headers = {**credentials, "sec-websocket-protocol": "v4.channel.k8s.io"}
    what = f"`{' '.join(command)}` in pod {pod.name}"
    websocket.setdefaulttimeout(_TIMEOUT)  # the library has no other way to bound the handshake
    try:
        session = ws_client.WSClient(settings, ws_client.get_websocket_url(url, query), headers, capture_all=False)
        session.run_forever(timeout=_TIMEOUT)
        channels = (ws_client.STDOUT_CHANNEL, ws_client.STDERR_CHANNEL, ws_client.ERROR_CHANNEL)
        output, complaint, outcome = (str(session.read_channel(channel)) for channel in channels)
        session.close()
        status = json.loads(outcome or "{}")
    except websocket.WebSocketBadStatusException as error:
        advice = "; allow pods/exec in RBAC" if error.status_code == 403 else ""
        raise SourceError(f"{what} could not be started: Kubernetes answered {error.status_code}{advice}") from None
    except (websocket.WebSocketException, OSError, ValueError) as error:
        raise SourceError(f"{what} failed: {type(error).__name__}") from None
    if status.get("status") != "Success":
        said = (complaint or output).strip() or status.get("message") or f"it did not end within {_TIMEOUT} s"
        raise SourceError(f"{what} failed: {said[:200]}")
    return output
