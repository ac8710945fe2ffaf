"""The pods' variables and credentials. A secret is referred to, and never printed."""

import re
from collections.abc import Iterator
from typing import Any

from topolabel.migration import pods, secrecy
from topolabel.migration.draft import Draft
from topolabel.migration.layout import config_key
from topolabel.migration.old_values import Key, as_text

_NEW_SECRET = "topolabel-credentials"
_FOLDER = "/etc/topolabel-credentials"
_FILE = "credentials.yaml"
_NOT_FOR_US = {
    r"KUBE_(QPS|BURST)": "controller.rate limits topolabel's writes, to 1,000 a second by default.",
    r"PATH|LD_LIBRARY_PATH|SLURM_CONF|GO(MAXPROCS|MEMLIMIT|GC|DEBUG)": "This is for Topograph's own image.",
    r"POD_(NAME|NAMESPACE|UID)|NFD_NAMESPACE": "The chart sets this itself where it is needed.",
}


def carry_variables(draft: Draft) -> None:
    carried = draft.carried()
    for key, variable in _variables(draft):
        name, value = variable["name"], variable.get("value")
        if key in carried:
            continue
        if reason := next((why for names, why in _NOT_FOR_US.items() if re.fullmatch(names, name)), None):
            draft.no_equal(reason, key)
        elif "valueFrom" in variable:
            pods.add(draft, "env", {"name": name, "valueFrom": variable["valueFrom"]}, key)
        elif value and secrecy.is_secret(name, value):
            reference = {"secretKeyRef": {"name": _NEW_SECRET, "key": name}}
            pods.add(draft, "env", {"name": name, "valueFrom": reference}, key)
            draft.to_do(
                f"This looks like a secret, so it is not printed. Put it in the Secret {_NEW_SECRET}, under the "
                "variable's name. The pods wait for it.",
                key,
            )
        else:
            pods.add(draft, "env", {"name": name, "value": "" if value is None else as_text(value)}, key)
    if sources := draft.old.first(("envFrom",)):
        draft.put_in_pods("envFrom", draft.old.typed(sources, list), sources)


def _variables(draft: Draft) -> Iterator[tuple[Key, dict[str, Any]]]:
    """Topograph has them as a mapping; charts that wrap it often have Kubernetes' list."""
    for parent in filter(draft.old.first, (("env",), ("config", "env"), ("extraEnv",))):
        if isinstance(draft.old.get(parent), list):
            yield from (((*parent, item["name"]), item) for item in pods.named_items(draft, parent))
            continue
        for name, key in draft.old.children(parent).items():
            if isinstance(draft.old.get(key), dict | list):
                raise draft.old.error(key, "expected text")
            yield key, {"name": name, "value": draft.old.get(key)}


def carry_credentials(draft: Draft, provider: str | None) -> None:
    old = draft.old
    secret, path = config_key(old, "credentialsSecret"), config_key(old, "credentialsPath")
    places = [
        (*parent, name) for parent in (("provider",), ("global", "provider")) for name in ("creds", "credentials")
    ]
    inline = list(filter(old.first, [*places, ("config", "credentials")]))
    if provider in ("labels", "dra", "infiniband-k8s", "lldp-k8s"):
        draft.no_equal(f"The provider {provider} needs no credentials.", secret, path, *inline)
    elif secret:
        _mount(draft, old.typed(secret, str), secret)
        draft.to_do(f"Check that this Secret holds the key {_FILE}; else change credentialsPath.", secret)
        draft.no_equal("The Secret is used instead.", path, *inline)
    elif path and pods.is_on_a_volume(draft, old.typed(path, str)):
        draft.put_in_config(("credentialsPath",), old.get(path), path)
        draft.no_equal("The file is used instead.", *inline)
    elif path or inline:
        _mount(draft, _NEW_SECRET, None)
        draft.to_do(
            f"Put these credentials in the Secret {_NEW_SECRET}, as YAML under the key {_FILE}. The pods wait for it.",
            *(path, *inline),
        )
    elif provider:
        accounts = " and ".join(f"topolabel-{component}" for component in draft.components)
        draft.to_do(
            f"If the cloud knew Topograph by its ServiceAccount (an IAM role's trust policy, a Pod Identity "
            f"association, a workload identity), let it know {accounts} in the new release's namespace."
        )


def _mount(draft: Draft, secret: str, origin: Key | None) -> None:
    pods.add(draft, "volumes", {"name": "credentials", "secret": {"secretName": secret}}, origin)
    pods.add(draft, "volumeMounts", {"name": "credentials", "mountPath": _FOLDER, "readOnly": True}, None)
    draft.put_in_config(("credentialsPath",), f"{_FOLDER}/{_FILE}")
