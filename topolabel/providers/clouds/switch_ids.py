"""What every cloud does with its switch ids, and the parameters for it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from pydantic import Field

from topolabel.base.settings import CommaList, Settings
from topolabel.model.placeholders import Placeholders
from topolabel.model.readings import Reading
from topolabel.topology.clouds import paths


class PathParams(Settings):
    SAFE_IN_A_REQUEST: ClassVar[tuple[str, ...]] = ("trimTiers", "placeholders")

    trim_tiers: int = Field(default=0, ge=0, le=2)
    placeholders: CommaList = ()


def with_switches(
    reading: Reading, hops: Mapping[str, Sequence[str | None]], params: PathParams, top_first: bool
) -> Reading:
    """Gives the nodes of an API's listing their switch groups. `hops` is by node, with None for one that has no id."""
    placeholders = Placeholders(params.placeholders)
    ids = {node: tuple(placeholders.id_or_none(node, hop) for hop in own) for node, own in hops.items()}
    resolved = paths.resolve(paths.from_top(ids) if top_first else ids, trim=params.trim_tiers)
    return replace(
        reading,
        nodes=[node._replace(switches=resolved.switches.get(node.name, ())) for node in reading.nodes],
        findings=[*reading.findings, *placeholders.findings(), *resolved.findings],
    )
