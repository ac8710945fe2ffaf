"""Tells the candidates that survived as few origins as there were faults."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from topolabel.attribution.candidate import Candidate
from topolabel.attribution.case import Case
from topolabel.base.grouping import grouped
from topolabel.model.evidence import chronology

_MOST_OF_A_TRAY = 3


def merged(case: Case, candidates: Sequence[Candidate]) -> list[Candidate]:
    on_gpus = [each for each in candidates if each.node and each.kind in ("gpu", "link")]
    others = [each for each in candidates if not (each.node and each.kind in ("gpu", "link"))]
    spread = grouped(others, lambda candidate: candidate.rule.id)
    others = [each for alike in spread.values() for each in _without_innocent_nodes(case, alike)]

    def part(candidate: Candidate) -> tuple[object, ...]:
        device = candidate.device if candidate.cause == "hardware" else None
        return (
            candidate.kind,
            candidate.cause,
            candidate.node,
            candidate.domain,
            candidate.switch if device or candidate.rule.tag == "fabric-switch-failed" else None,
            device,
        )

    return [*_whole_trays(case, on_gpus), *map(_as_one, grouped(others, part).values())]


def _as_one(alike: Sequence[Candidate]) -> Candidate:
    """The first speaks for all, unless another can name a device."""
    first = min(alike, key=lambda each: (each.gpu is None, each.device is None, chronology(each.first)))
    return replace(first, events=[event for candidate in alike for event in candidate.events])


def _without_innocent_nodes(case: Case, alike: list[Candidate]) -> list[Candidate]:
    """A program's error, a shared service's, or one that most nodes have, is not that of the nodes that logged it."""
    first, nodes = alike[0], {candidate.node for candidate in alike}
    is_everywhere = len(nodes) > 1 and 2 * len(nodes) > len(case.nodes)
    if first.is_weak and first.cause != "hardware" and (first.rule.spreads == "none" or is_everywhere):
        return [replace(each, node=None, gpu=None, partition=None, domain=None) for each in alike]
    return [each for each in alike if each.node] or alike


def _whole_trays(case: Case, on_gpus: Sequence[Candidate]) -> Iterator[Candidate]:
    """Five Xids on one GPU are one fault, and most of a tray's GPUs failing together are the tray's."""
    for own in grouped(on_gpus, lambda candidate: candidate.node).values():
        by_gpu = grouped(own, lambda candidate: candidate.gpu)
        if len(by_gpu) > 1 and None in by_gpu:  # a line that names no GPU is about one of the others
            unplaced = by_gpu.pop(None)
            next(iter(by_gpu.values())).extend(unplaced)
        if len(by_gpu) >= _MOST_OF_A_TRAY:
            firsts = sorted((candidate.first for candidate in own), key=chronology)
            yield case.inferred("compute-tray-failed", firsts, gpu=None, link=None)
        else:
            yield from map(_as_one, by_gpu.values())
