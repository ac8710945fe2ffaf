"""The new values as they are built. An old key is settled only by being named, so none is lost in silence."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from topolabel.migration.old_values import Key, OldValues, leaves

CONTROLLER = "controller"
SERVER = "server"
# The config keys that the chart takes directly under `controller`.
_CONTROLLER_VALUES = ("provider", "providerParams", "engineParams")


class Heading(Enum):
    TO_DO = "To do"
    CHANGED = "What changes"
    NO_EQUAL = "Not carried over"


@dataclass(slots=True)
class Draft:
    old: OldValues
    components: Sequence[str] = ()  # those that do the job of Topograph's own pod
    values: dict[str, Any] = field(default_factory=dict)
    origins: dict[Key, list[Key]] = field(default_factory=dict)
    notes: dict[tuple[Heading, str], list[Key]] = field(default_factory=dict)

    def put(self, to: Key, value: Any, *origins: Key | None) -> None:
        parent = self.values
        for name in to[:-1]:
            parent = parent.setdefault(name, {})
        parent[to[-1]] = value
        self.origins.setdefault(to, []).extend(filter(None, origins))

    def put_in_pods(self, name: str, value: Any, *origins: Key | None) -> None:
        for component in self.components:
            self.put((component, name), value, *origins)

    def put_in_config(self, key: Key, value: Any, *origins: Key | None, only: Sequence[str] | None = None) -> None:
        for component in self.components:
            if only is None or component in only:
                is_direct = component == CONTROLLER and key[0] in _CONTROLLER_VALUES
                self.put((component, *key) if is_direct else (component, "config", *key), value, *origins)

    def to_do(self, text: str, *keys: Key | None) -> None:
        self._note(Heading.TO_DO, text, keys)

    def changed(self, text: str, *keys: Key | None) -> None:
        self._note(Heading.CHANGED, text, keys)

    def no_equal(self, text: str, *keys: Key | None) -> None:
        if any(keys):
            self._note(Heading.NO_EQUAL, text, keys)

    def _note(self, heading: Heading, text: str, keys: Sequence[Key | None]) -> None:
        self.notes.setdefault((heading, text), []).extend(filter(None, keys))

    def carried(self) -> set[Key]:
        return {key for keys in self.origins.values() for key in keys}

    def noted(self, heading: Heading) -> list[tuple[str, list[Key]]]:
        return [(text, list(dict.fromkeys(keys))) for (kind, text), keys in self.notes.items() if kind is heading]

    def unsettled(self) -> list[Key]:
        """A list is settled once its items are named."""
        named = self.carried().union(*self.notes.values())
        parents = {key[:-1] for key in named}
        return [
            leaf
            for leaf in leaves(self.old.tree)
            if leaf not in parents and not any(leaf[: end + 1] in named for end in range(len(leaf)))
        ]
