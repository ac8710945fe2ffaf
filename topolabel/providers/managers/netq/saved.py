"""Saved replies of NetQ's `fetch-topology`, one for each premises."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from topolabel.base.errors import InputError
from topolabel.model.readings import Reading, Trust
from topolabel.providers.managers.netq import topology
from topolabel.providers.saved_file import SavedFile

_KIND = "NetQ's topology"


def recognises(file: SavedFile) -> bool:
    return any(isinstance(graph, dict) and {"nodes", "links"} <= graph.keys() for graph in _graphs(file)[:1])


def _graphs(file: SavedFile) -> list[Any]:
    return [graph for value in file.values or () for graph in (value if isinstance(value, list) else [value])]


def read_saved(file: SavedFile) -> list[Reading]:
    graphs = _graphs(file)
    try:
        links = topology.graph_of(graphs).links
    except ValueError as error:
        raise InputError(str(error)) from None
    if not any(lower.device.tier < 0 for lower, _ in links):
        raise InputError("it is NetQ's topology, but has no link from a host to a switch")
    return [Reading(source=file.document.name, trust=Trust.GPU, unjoined={_KIND: graphs})]


def join(readings: Sequence[Reading]) -> list[Reading]:
    """Only all the premises together show which switches' names are used twice."""
    own = sorted((each for each in readings if _KIND in each.unjoined), key=lambda each: each.source)
    if not own:
        return list(readings)
    graphs = [topology.graph_of(graph) for each in own for graph in each.unjoined[_KIND]]
    # A reply does not name its premises, so its first host stands for it, and the later of two copies counts.
    by_premises = {min(graph.links)[0].device.name: graph for graph in graphs if graph.links}
    rest = [replace(each, unjoined={}) if _KIND in each.unjoined else each for each in readings]
    return [*rest, topology.reading(own[0].source, by_premises)]
