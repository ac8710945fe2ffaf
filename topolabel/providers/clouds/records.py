"""What is kept of a cloud's replies. The rest may hold secrets, such as an instance's start-up script."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from topolabel.base.terminal import printable
from topolabel.providers.clouds.label_scheme import Scheme

Item = Mapping[str, Any]


class CloudInstance(NamedTuple):
    id: str
    labels: Mapping[str, str]  # its place, under the keys of its cloud's scheme
    name: str | None = None
    is_running: bool = True
    address: str | None = None
    network: str | None = None
    rack: str | None = None  # as a RackHealth has it
    trouble: str | None = None  # what the cloud says against its host
    lacks_gpus: bool = False


class InstanceName(NamedTuple):
    id: str
    name: str | None


class RackHealth(NamedTuple):
    rack: str
    trouble: str | None


class SpareHost(NamedTuple):
    """A host with no instance on it."""

    id: str
    trouble: str | None


class UnreadableItem(NamedTuple):
    """It has no id."""


CloudRecord = CloudInstance | InstanceName | RackHealth | SpareHost | UnreadableItem


class Cloud(NamedTuple):
    title: str
    scheme: Callable[[], Scheme]
    # The items of one saved reply, or None if the reply is not this cloud's.
    saved_items: Callable[[Any], list[Any] | None]
    record: Callable[[Any], CloudRecord]


def value_at(item: Any, *keys: str | int) -> Any:
    """None wherever the reply has another shape."""
    for key in keys:
        if isinstance(key, int):
            item = item[key] if isinstance(item, list) and key < len(item) else None
        else:
            item = item.get(key) if isinstance(item, dict) else None
    return item


def text_at(item: Any, *keys: str | int) -> str | None:
    """Saved YAML is read as text, so there a null is the word."""
    value = value_at(item, *keys)
    if isinstance(value, bool) or not isinstance(value, str | int) or value == "null":
        return None
    return printable(str(value).strip()) or None


def present(labels: Mapping[str, str | None]) -> dict[str, str]:
    return {key: value for key, value in labels.items() if value is not None}


def layer_labels(prefix: str, path: Any) -> dict[str, str | None]:
    """A path that is given top first, under numbered keys."""
    depth = len(path) if isinstance(path, list) else 0
    return {f"{prefix}{layer + 1}": text_at(path, layer) or "" for layer in range(depth)}
