"""The shape of a rule."""

import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from topolabel.base.settings import Settings, TextList
from topolabel.model.evidence import EvidenceSource
from topolabel.model.verdict import Cause, Confidence, Kind, Restart

Condition = Literal["unless-explained", "needs-victims", "dated", "circumstantial", "alone", "job-output"]
# What the engine takes a rule's events for. `docs/rules.md` has their meanings.
Tag = Literal[
    "link-signal", "link-peer", "link-software", "link-down", "link-sympathetic", "first-link", "link-logic",
    "cites-fault", "nvlink-loss", "remote-access", "gpu-unreachable", "switch-reboot", "switch-fatal", "switch-port",
    "ib-port", "ib-retry", "cannot-connect", "peer-lost", "stall", "healed", "recovery", "boot", "kill", "not-ready",
    "node-lost", "looks-dead", "taken-down", "operators-act", "all-clear",
    "fabric-link-down", "fabric-node-down", "fabric-switch-down", "fabric-switch-up", "link-errors",
    "bug", "gpu-fault", "exception", "traceback", "crash", "killed", "death", "echo", "error-text",
    "progress", "placement", "address", "identity",
    # Each of these is the tag of one inferred rule.
    "switch-asic-failed", "switch-tray-failed", "switch-side-failed", "switch-ports-failed", "host-switch-failed",
    "gpu-all-links-down", "gpu-never-reset", "compute-tray-failed", "compute-tray-silent", "ib-switch-failed",
    "network-path-failed", "network-never-worked", "collective-mismatch", "scheduler-node-fail",
    "scheduler-out-of-memory", "fabric-switch-failed", "fabric-uplink-down", "ib-link-erring", "nvlink-erring",
]  # fmt: skip
_UNKNOWN = {"node": "the node"}
_PLACEHOLDER = re.compile(r"\{(node|gpu|link|domain|switch|device)\}")


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _lower_texts(value: object) -> list[str]:
    return [str(item).lower() for item in _listed(value)]


def _as_a_word(value: object) -> object:
    """YAML reads a bare yes or no as a boolean."""
    return ("yes" if value else "no") if isinstance(value, bool) else value


def _source_called(name: object) -> object:
    """Rule files written for release 0.1.0 name a source in words."""
    return next((source for source in EvidenceSource if source.in_words == name), name)


class Signal(Settings):
    """One of: an Xid, text in a log line, a metric's rise, or a pattern that the engine infers."""

    xid: Annotated[tuple[int, ...], BeforeValidator(_lower_texts)] = ()
    contains: TextList = ()
    # The named groups of the first that matches become fields.
    pattern: Annotated[tuple[re.Pattern[str], ...], BeforeValidator(_listed)] = ()
    above: re.Pattern[str] | None = None  # more fields, from the lines just above
    where: dict[str, Annotated[frozenset[str], BeforeValidator(_lower_texts)]] = Field(default_factory=dict)
    metric: TextList = ()
    inferred: str | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(map(bool, (self.xid, self.contains, self.metric, self.inferred))) != 1:
            raise ValueError("give exactly one of xid, contains, metric and inferred")
        if any(len(text) < 4 for text in self.contains):
            raise ValueError("each text under contains needs at least 4 characters")
        return self


class Rule(Settings):
    id: str = Field(pattern=r"^[a-z0-9][a-z0-9-]*$")
    says: str
    signal: Signal
    role: Literal["origin", "victim", "follow-on", "noise"]
    spreads: Literal["none", "node", "partition", "domain", "fabric"]
    needs: tuple[Annotated[EvidenceSource, BeforeValidator(_source_called)], ...] = Field(min_length=1)
    action: str
    rests_on: str
    fires: str
    near_miss: str
    kind: Kind | None = None
    cause: Cause | None = None
    confidence: Confidence = "high"
    conditions: frozenset[Condition] = frozenset()
    tag: Tag | None = None
    restart: Annotated[Restart | None, BeforeValidator(_as_a_word)] = None  # by default, from its cause and its node
    lead: bool = False  # worth a mention although it is no origin

    @model_validator(mode="after")
    def _origins_say_what_failed(self) -> Self:
        if self.role == "origin" and not (self.kind and self.cause):
            raise ValueError("an origin needs a kind and a cause")
        return self

    @property
    def breaks_a_gpu(self) -> bool:
        """Outright, and not through its NVLinks."""
        return (
            self.role == "origin" and self.kind == "gpu" and not (self.conditions or self.tag or self.signal.inferred)
        )

    def action_for(self, subject: object) -> str:
        """Only a few names are replaced, by the subject's attributes, so a rule's text can run nothing."""

        def value(placeholder: re.Match[str]) -> str:
            known = getattr(subject, placeholder[1], None)
            return _UNKNOWN.get(placeholder[1], "(unknown)") if known is None else str(known)

        return _PLACEHOLDER.sub(value, self.action)
