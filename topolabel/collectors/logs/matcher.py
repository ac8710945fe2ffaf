"""Finds the rule for a line."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from topolabel.collectors.logs import xid
from topolabel.collectors.logs.literals import Literals
from topolabel.model.evidence import Fields
from topolabel.model.nodes import pci_id
from topolabel.rules import Catalog
from topolabel.rules.schema import Rule, Signal, Tag

CLOCK_SET = "setting system clock to"
TRACEBACK = "Traceback (most recent call last)"
_SEEN_BY_PATTERNS = 1000  # characters at each end of a line
_PID = re.compile(r"pid=[0-9]+")
_MOST_REMEMBERED = 20_000  # Xid messages
# Lines of one rule that differ in none of these say the same thing.
_TELLING_FIELDS = (
    "xid", "peer", "switch", "device", "address", "recovery", "reason", "driver", "exception", "cgroup", "tasks",
    "member", "world", "sequence", "operation", "uncaught", "in_thread", "uuid", "job", "pid", "adapter", "port",
)  # fmt: skip


class RuleMatch(NamedTuple):
    rule: Rule
    fields: Fields
    gpu: str | None
    link: int | None
    gist: tuple[object, ...]  # the same for lines that say the same

    @classmethod
    def of(cls, rule: Rule, fields: Fields) -> "RuleMatch":
        gpu, written = pci_id(fields.get("gpu")), fields.get("link", "")
        link = int(written) if written.isdecimal() and len(written) < 6 else None
        # A victim's GPU and link are no evidence, and in a storm they are nearly all of the variety.
        part = (gpu, link) if rule.role == "origin" or rule.lead or rule.tag == "recovery" else None
        told = tuple((name, fields[name]) for name in _TELLING_FIELDS if name in fields)
        return cls(rule=rule, fields=fields, gpu=gpu, link=link, gist=(rule.id, part, told))


class Matcher:
    def __init__(self, catalog: Catalog) -> None:
        self._rules = [rule for rule in catalog.values() if rule.signal.xid or rule.signal.contains]
        self.metric_rules = [rule for rule in catalog.values() if rule.signal.metric]
        self._rules_with: dict[str | int, list[int]] = {}  # by text or Xid, their positions
        for position, rule in enumerate(self._rules):
            clues: list[str | int] = [*rule.signal.contains, *rule.signal.xid]
            for clue in clues:
                self._rules_with.setdefault(clue, []).append(position)
        self._texts = [clue for clue in self._rules_with if isinstance(clue, str)]
        self._every_text = Literals(self._texts)
        self._remembered: dict[str, RuleMatch] = {}
        self.triggers = _triggers(rule for rule in self._rules if "job-output" not in rule.conditions)
        # Progress is most of a job's output, so it is looked for from the end, and only a few times.
        self.progress_texts = [text for rule in self._rules if rule.tag == "progress" for text in rule.signal.contains]

    @cached_property
    def in_system_logs(self) -> Literals:
        return Literals(self.triggers)

    @cached_property
    def in_job_output(self) -> Literals:
        return Literals([TRACEBACK, *_triggers(rule for rule in self._rules if rule.tag != "progress")])

    def is_relevant(self, text: str, is_job_output: bool = False) -> bool:
        data = text.encode(errors="replace")
        return bool(self.in_system_logs.present(data) or (is_job_output and self._every_text.present(data)))

    def tagged(self, tag: Tag) -> Rule | None:
        return next((rule for rule in self._rules if rule.tag == tag), None)

    def for_metric(self, name: str, fields: Mapping[str, str]) -> Rule | None:
        rules = (rule for rule in self.metric_rules if name in rule.signal.metric)
        return next((rule for rule in rules if _allows(rule.signal, fields)), None)

    def remembered(self, xid_message: str) -> RuleMatch | None:
        return self._remembered.get(_without_pid(xid_message))

    def match(self, text: str, is_job_output: bool, above: Callable[[], str] = str) -> RuleMatch | None:
        """The first rule that takes the line. A storm repeats a few Xid messages, so their rules are remembered."""
        message = _without_pid(text.partition("NVRM: Xid")[2])
        if message in self._remembered:
            return self._remembered[message]
        decoded = (xid.decode(text) if "Xid" in text or "XID" in text else None) or {}
        clues: list[str | int] = [self._texts[at] for at in self._every_text.present(text.encode(errors="replace"))]
        clues += [int(decoded["xid"])] if decoded else []
        for position in sorted({position for clue in clues for position in self._rules_with.get(clue, ())}):
            rule = self._rules[position]
            if "job-output" in rule.conditions and not is_job_output:
                continue
            if rule.signal.pattern:
                message = ""  # a pattern sees the line's prefix too, so the message alone no longer decides
            groups = _groups(rule.signal, text, above)
            if groups is not None and _allows(rule.signal, fields := decoded | groups):
                found = RuleMatch.of(rule, fields)
                if message and len(self._remembered) < _MOST_REMEMBERED:
                    self._remembered[message] = found
                return found
        return None


def _without_pid(xid_message: str) -> str:
    return _PID.sub("", xid_message) if "pid=" in xid_message else xid_message


def _triggers(rules: Iterable[Rule]) -> list[str]:
    """The fewest texts of which every line that these rules can take has one."""
    texts = {*xid.TRIGGERS, CLOCK_SET, *(text for rule in rules for text in rule.signal.contains)}
    return sorted(text for text in texts if not any(other in text and other != text for other in texts))


def _groups(signal: Signal, text: str, above: Callable[[], str]) -> dict[str, str] | None:
    if not signal.pattern:
        return {}
    if len(text) > 2 * _SEEN_BY_PATTERNS:  # a pattern can take time in the square of a line's length
        text = f"{text[:_SEEN_BY_PATTERNS]} {text[-_SEEN_BY_PATTERNS:]}"
    if not (found := next(filter(None, (pattern.search(text) for pattern in signal.pattern)), None)):
        return None
    earlier = list(signal.above.finditer(above()))[-1:] if signal.above else []
    return {name: value for match in [*earlier, found] for name, value in match.groupdict().items() if value}


def _allows(signal: Signal, fields: Mapping[str, str]) -> bool:
    return all(fields.get(name, "").lower() in allowed for name, allowed in signal.where.items())
