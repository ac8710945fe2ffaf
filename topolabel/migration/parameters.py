"""A provider's or an engine's parameters under today's names, checked by the settings that will read them."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError
from pydantic.alias_generators import to_camel

from topolabel.base.errors import InputError
from topolabel.base.settings import Settings
from topolabel.migration import secrecy
from topolabel.migration.draft import Draft
from topolabel.migration.old_values import Key, at


@dataclass(slots=True)
class MovedParams:
    draft: Draft
    values: dict[str, Any] = field(default_factory=dict)
    origins: dict[str, list[Key]] = field(default_factory=dict)

    def read(self, given: Mapping[str, Key]) -> None:
        for name, key in given.items():
            current = to_camel(name) if "_" in name else name
            if current != name and current in given:
                self.draft.no_equal("The same parameter is given under its newer name.", key)
            else:
                self.put(current, copy.deepcopy(self.draft.old.get(key)), key)

    def put(self, name: str, value: Any, *origins: Key) -> None:
        self.values[name] = value
        self.origins.setdefault(name, []).extend(origins)

    def replace(self, old_name: str, name: str, value_of: Callable[[Any], Any]) -> None:
        """For a parameter that a later release replaced by another."""
        value, origins = self.take(old_name)
        if value and name not in self.values:
            self.put(name, value_of(value), *origins)
        else:
            self.draft.no_equal("This is off, or a newer parameter replaces it.", *origins)

    def take(self, name: str) -> tuple[Any, list[Key]]:
        return self.values.pop(name, None), self.origins.pop(name, [])

    def drop(self, reason: str, *names: str) -> None:
        for name in names:
            self.draft.no_equal(reason, *self.take(name)[1])

    def check(self, settings: type[Settings], owner: str) -> None:
        """An unknown key becomes a note. A bad value is an error, since leaving it out would change the job."""
        self.drop(_unknown(owner), *[name for name in self.values if name not in settings.keys()])  # noqa: SIM118
        for name in [name for name, value in self.values.items() if secrecy.holds_secret(value)]:
            self.draft.to_do(
                "This looks as if it held a secret, so it is left out. Give it again without one.", *self.take(name)[1]
            )
        try:
            settings.model_validate(self.values)
        except ValidationError as error:
            places = [tuple(map(str, each["loc"])) for each in error.errors() if each["type"] == "extra_forbidden"]
            nested = [place for place in places if isinstance(at(self.values, place[:-1]), dict)]
            if not nested:
                raise self.error(settings.explain(error), *map(str, error.errors()[0]["loc"][:1])) from None
            for place in nested:
                del at(self.values, place[:-1])[place[-1]]
                self.draft.no_equal(_unknown(owner), (*self.origins[place[0]][0], *place[1:]))
            self.check(settings, owner)

    def error(self, cause: str, name: str = "") -> InputError:
        """Points at that parameter, or else at the mapping that holds them all."""
        if own := self.origins.get(name):
            return self.draft.old.error(own[0], cause.removeprefix(f"{name}: "))
        parent = next((key[:-1] or key for keys in self.origins.values() for key in keys), None)
        return self.draft.old.error(parent, cause) if parent else InputError(cause)


def _unknown(owner: str) -> str:
    return f"{owner} has no such parameter; docs/config.md leads to those that it has."
