"""`--provider`: finds each live source in the registry, and gives it its parameters."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

from topolabel.base.errors import InputError
from topolabel.model.readings import Reading
from topolabel.providers.registry import LIVE
from topolabel.providers.request import ProviderRequest

# As in Topograph, a provider to which one of these means nothing passes over it.
_FOR_ANY_PROVIDER = ("trimTiers", "accelerator")


@dataclass(frozen=True, slots=True)
class Provider:
    name: str
    read: Callable[[ProviderRequest], list[Reading]]
    label_prefixes: Callable[[], Sequence[str]]  # how the node labels start that it reads
    follows_cluster: bool  # it reads only Kubernetes, so the controller reads it again on every change
    reads_in_parts: bool  # it calls `read_part` itself
    unsafe_keys: frozenset[str]  # of the parameters as they were given, those that a request to the service may not set


def bind(names: Sequence[str], params: Mapping[str, Any]) -> list[Provider]:
    """Checks the parameters before anything is run. `NAME.key` is for one provider, `key` for all that take it."""
    names = list(dict.fromkeys(names))
    unused = {key for key in params if not (names and _head(key) in _FOR_ANY_PROVIDER)}
    bound = []
    for name in names:
        if name not in LIVE:
            raise InputError(f"unknown provider {name!r}; choose from {', '.join(LIVE)}")
        module = import_module(LIVE[name])
        own_keys = {key: key for key in params if _head(key) in module.Params.keys()}  # noqa: SIM118
        if len(names) == 1:  # it gets every plain key, so that it can refuse an unknown one with the list of its own
            own_keys |= {key: key for key in unused if "." not in key}
        own_keys |= {key: key.removeprefix(f"{name}.") for key in params if key.startswith(f"{name}.")}
        settings = module.Params.of(_nested({own: params[key] for key, own in own_keys.items()}), name)
        bound.append(
            Provider(
                name=name,
                read=partial(module.read, settings),
                label_prefixes=partial(getattr(module, "label_prefixes", lambda settings: ()), settings),
                follows_cluster=getattr(module, "FOLLOWS_CLUSTER", False),
                reads_in_parts=getattr(module, "READS_IN_PARTS", False),
                unsafe_keys=frozenset(
                    key for key, own in own_keys.items() if _head(own) not in settings.SAFE_IN_A_REQUEST
                ),
            )
        )
        unused -= own_keys.keys()
    if unused:
        hint = "; to name a saved listing's instances, give the map with --from" if min(unused) == "nameMap" else ""
        raise InputError(f"no provider in use takes the parameter {min(unused)!r}{hint}")
    return bound


def _head(key: str) -> str:
    return key.partition(".")[0]


def _nested(params: Mapping[str, Any]) -> dict[str, Any]:
    """`accelerator.source=none` is how a command line says `accelerator: {source: none}`."""
    nested = {key: deepcopy(value) for key, value in params.items() if "." not in key}
    for key in [key for key in params if "." in key]:
        *path, last = key.split(".")
        inner = nested
        for part in path:
            if not isinstance(inner := inner.setdefault(part, {}), dict):
                raise InputError(f"the parameter {part} is given both as a value and by its parts")
        inner[last] = params[key]
    return nested


def takes(name: str, key: str) -> bool:
    return name in LIVE and key in import_module(LIVE[name]).Params.keys()  # noqa: SIM118
