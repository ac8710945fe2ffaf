"""Sources of readings. A live provider is one module and one line in `LIVE`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from typing import Any

from topolabel.errors import InputError
from topolabel.model import Reading
from topolabel.providers.kubernetes.view import ClusterView

# Each module has `Params` and `read(params, request) -> list[Reading]`, and is imported only when it is used.
LIVE = {
    "infiniband-bm": "topolabel.providers.infiniband.bare_metal",
    "infiniband-k8s": "topolabel.providers.infiniband.in_cluster",
    "dra": "topolabel.providers.kubernetes.dra",
    "aws": "topolabel.providers.aws.live",
    "lambdai": "topolabel.providers.lambdai",
    "labels": "topolabel.providers.labels",
}

Progress = Callable[[str, int, int], None]  # task, done, total


def no_progress(task: str, done: int, total: int) -> None:
    pass


@dataclass(frozen=True, slots=True)
class Request:
    nodes: Sequence[str] | None = None
    progress: Progress = no_progress
    cluster: ClusterView = field(default_factory=ClusterView)
    credentials_path: str | None = None
    page_size: int | None = None
    known: Sequence[Reading] = ()  # what the files among the sources said
    credentials: Mapping[str, str] | None = field(default=None, repr=False)  # in place of the file's


@dataclass(frozen=True, slots=True)
class Provider:
    name: str
    read: Callable[[Request], list[Reading]]
    follows_cluster: bool  # it reads only Kubernetes, so the controller reads it again on every change


def bind(names: Sequence[str], params: Mapping[str, Any]) -> list[Provider]:
    """Checks the parameters before anything is run. `NAME.key` is for one provider, `key` for all that take it."""
    unused = dict(params)
    bound = []
    for name in dict.fromkeys(names):
        if name not in LIVE:
            raise InputError(f"unknown provider {name!r}; choose from {', '.join(LIVE)}")
        module = import_module(LIVE[name])
        shared = module.Params.keys() if len(set(names)) > 1 else [key for key in params if "." not in key]
        own = [key for key in params if key in shared] + [key for key in params if key.startswith(f"{name}.")]
        settings = module.Params.of({key.removeprefix(f"{name}."): params[key] for key in own}, name)
        bound.append(Provider(name, partial(module.read, settings), getattr(module, "FOLLOWS_CLUSTER", False)))
        unused = {key: value for key, value in unused.items() if key not in own}
    if unused:
        raise InputError(f"no provider in use takes the parameter {next(iter(unused))!r}")
    return bound
