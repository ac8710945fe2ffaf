"""What a generator is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from topolabel.generators.labels.desired import LabelPolicy
from topolabel.model.findings import Finding


@dataclass(frozen=True, slots=True)
class GeneratorRequest:
    options: Mapping[str, str] = field(default_factory=dict)  # the values of its own `OPTIONS`, by name
    policy: LabelPolicy = field(default_factory=LabelPolicy)
    name: str = "topolabel"  # for the objects that it makes


@dataclass(frozen=True, slots=True)
class Generated:
    text: str
    findings: Sequence[Finding] = ()
