"""Where things stand in each of the three kinds of input.

Chart 0.x                       Chart 1.x           topograph-config.yaml
global.provider.{name,params}   provider.{...}      provider, providerParams
global.service                  service             http.port
node-data-broker                nodeDataBroker
config.pageSize                 config.pageSize     pageSize
"""

import re
from dataclasses import dataclass

from pydantic.alias_generators import to_snake

from topolabel.migration.old_values import Key, OldValues

OBSERVERS = ("nodeObserver", "node-observer")
BROKERS = ("nodeDataBroker", "node-data-broker")


@dataclass(frozen=True, slots=True)
class Choice:
    """A provider or an engine."""

    name: str | None
    key: Key | None
    params: dict[str, Key]


@dataclass(frozen=True, slots=True)
class OldLayout:
    provider: Choice
    engine: Choice
    service: Key | None
    broker: Key | None
    is_config_file: bool
    may_be_1x: bool
    is_0_1: bool


def config_key(old: OldValues, name: str) -> Key | None:
    """Early releases spelled the config file's keys in snake case."""
    return old.first(*((*parent, spelling) for parent in (("config",), ()) for spelling in (name, to_snake(name))))


def of(old: OldValues) -> OldLayout:
    provider, engine = _choice(old, "provider"), _choice(old, "engine")
    tag = str(old.get(("image", "tag")) or "")
    is_0x_chart = any(key and key[0] == "global" for key in (provider.key, engine.key))
    only_in_a_config_file = old.first(("http",), ("requestAggregationDelay",), ("request_aggregation_delay",))
    return OldLayout(
        provider=provider,
        engine=engine,
        service=old.first(("service",), ("global", "service")),
        broker=old.first(*((name,) for name in BROKERS)),
        is_config_file=bool(only_in_a_config_file) or provider.key == ("provider",) or engine.key == ("engine",),
        may_be_1x=not is_0x_chart or bool(tag and not re.match(r"v?0\.", tag)),
        is_0_1=bool(re.match(r"v?0\.1\.", tag)),
    )


def _choice(old: OldValues, word: str) -> Choice:
    """Where both layouts are present the release was upgraded, and its chart reads only the newer."""
    key = None
    places = [(word, "params"), ("global", word, "params"), ("global", f"{word}Params")]
    for parent in ((word,), ("global", word)):
        if key := old.first(parent if isinstance(old.get(parent), str) else (*parent, "name")):
            places = [(*parent, "params"), (*parent[:-1], f"{word}Params")]
            break
    return Choice(
        name=old.typed(key, str) if key else None,
        key=key,
        params=old.children(old.first(*places) or config_key(old, f"{word}Params")),
    )
