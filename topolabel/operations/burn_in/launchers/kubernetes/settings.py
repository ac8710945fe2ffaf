"""The config's `burnIn.kubernetes`."""

from pydantic import Field, JsonValue, field_validator

from topolabel.base.settings import Pairs, Settings

# These decide where a test runs, what it runs and when it ends.
_OWN_POD_KEYS = (
    "containers",
    "nodeName",
    "affinity",
    "hostname",
    "subdomain",
    "restartPolicy",
    "activeDeadlineSeconds",
)
_OWN_CONTAINER_KEYS = ("name", "image", "command", "args", "terminationMessagePolicy")


class KubernetesLaunchSettings(Settings):
    namespace: str | None = Field(default=None, pattern=r"^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$")
    labels: Pairs = Field(default_factory=dict)  # of each Job and its pods
    annotations: Pairs = Field(default_factory=dict)
    # More for each pod's spec and for its container. The API server checks what is in them.
    pod: dict[str, JsonValue] = Field(default_factory=dict, repr=False)
    container: dict[str, JsonValue] = Field(default_factory=dict, repr=False)

    @field_validator("pod")
    @classmethod
    def _fits_our_pod(cls, pod: dict[str, JsonValue]) -> dict[str, JsonValue]:
        _refuse(pod, _OWN_POD_KEYS)
        tolerations = pod.get("tolerations", [])
        if not (isinstance(tolerations, list) and all(isinstance(each, dict) for each in tolerations)):
            raise ValueError("tolerations is a list of maps")
        if not isinstance(pod.get("nodeSelector", {}), dict):
            raise ValueError("nodeSelector is a map")
        return pod

    @field_validator("container")
    @classmethod
    def _fits_our_container(cls, container: dict[str, JsonValue]) -> dict[str, JsonValue]:
        _refuse(container, _OWN_CONTAINER_KEYS)
        return container


def _refuse(given: dict[str, JsonValue], own_keys: tuple[str, ...]) -> None:
    if taken := [key for key in own_keys if key in given]:
        raise ValueError(f"burn-in sets {', '.join(taken)} itself")
