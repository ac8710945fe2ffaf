"""NVLinks that are inactive, or slower than those of the other GPUs of their kind."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from topolabel.base.grouping import grouped
from topolabel.model.cables import Health
from topolabel.model.link_faults import LinkFault, NvLink
from topolabel.model.link_reports import LinkReport, ReportAge, ReportedGpu
from topolabel.model.nodes import rack_scale_product
from topolabel.topology.fabric.naming import name_shape

STATES = "nvidia-smi nvlink -s"
# Cards that have NVLinks only where a bridge is fitted.
_BRIDGED = re.compile(r"PCIe|NVL\b|RTX|GeForce|Quadro|TITAN|\bA[34]0\b", re.IGNORECASE)
_SLOWEST_SHARE = 0.9  # drivers round one speed differently


def faults(states: Sequence[tuple[LinkReport, ReportedGpu, NvLink]]) -> Iterator[LinkFault]:
    """Of the GPUs whose links' states were read."""
    for product, alike in grouped(states, lambda state: state[1].product).items():
        patterns = Counter(gpu.rates for _, gpu, _ in alike if gpu.rates)
        usual = _usual(patterns)
        gpus_in = Counter(place.node for _, _, place in alike)
        for report, gpu, place in alike:
            if any(rate for _, rate in gpu.rates or ()):
                found = list(_of_one_gpu(dict(gpu.rates or ()), usual, bool(_BRIDGED.search(product))))
            elif _needs_links(product, others_have_them=bool(usual) and gpus_in[place.node] > 1):
                found = [(None, None, Health.DOWN, "They are all inactive.")]
            else:
                continue
            for link, rate, health, reason in found:
                nvlink = place._replace(link=link, rate=rate)
                yield LinkFault(health=health, reason=reason, source=report.source, nvlink=nvlink, until=report.read_at)


def without_outdated_losses(reports: Sequence[LinkReport]) -> list[LinkReport]:
    """A lost GPU gives no product and no UUID, so no later reading of the same GPU takes its report's place."""
    latest = {report.host: report.source for report in reports if report.gpu and report.age is ReportAge.FRESH}
    return [
        report
        for report in reports
        if not report.gpu or report.gpu.product or latest.get(report.host, report.source) == report.source
    ]


def missing_gpus(reports: Sequence[LinkReport]) -> Iterator[LinkFault]:
    """A GPU that was lost before its host last started is simply not listed."""
    fresh = (report for report in reports if report.program == STATES and report.age is ReportAge.FRESH)
    listings = []
    for own in grouped(fresh, lambda report: report.host).values():
        latest = list({report.device: report for report in own if report.source == own[-1].source}.values())
        if all(report.gpu and report.gpu.rates is not None and not report.is_partial for report in latest):
            listings.append(latest)
    for alike in grouped(listings, lambda listing: _kind_of_host(listing[0])).values():
        usual, hosts = Counter(map(len, alike)).most_common(1)[0]
        for listing in alike:
            if len(listing) < usual and 2 * hosts > len(alike):
                reason = f"nvidia-smi lists {len(listing)} of the {usual} GPUs that most hosts of its kind have."
                first = listing[0]
                nvlink = NvLink(node=first.host or "")
                yield LinkFault(
                    health=Health.DOWN, reason=reason, source=first.source, nvlink=nvlink, until=first.read_at
                )


def _kind_of_host(report: LinkReport) -> tuple[str, str | None]:
    return name_shape(report.host or ""), report.gpu.product if report.gpu else None


def _needs_links(product: str, others_have_them: bool) -> bool:
    return bool(rack_scale_product(product)) or (others_have_them and not _BRIDGED.search(product))


def _usual(patterns: Counter[tuple[tuple[int, str | None], ...]]) -> dict[int, str]:
    """The links that at least half of the GPUs have active, each with the commonest speed of all."""
    links: Counter[int] = Counter()
    speeds: Counter[str] = Counter()
    for rates, gpus in patterns.items():
        for link, rate in rates:
            if rate:
                links[link] += gpus
                speeds[rate] += gpus
    speed = max(speeds, key=lambda rate: (speeds[rate], _number(rate)), default="")
    return {link: speed for link, gpus in links.items() if 2 * gpus >= patterns.total()}


def _of_one_gpu(
    rates: dict[int, str | None], usual: dict[int, str], is_bridged: bool
) -> Iterator[tuple[int | None, str | None, Health, str]]:
    speed = next(iter(usual.values()), None)
    for link in sorted(rates.keys() | usual.keys()):
        if link not in rates:
            yield link, None, Health.DOWN, "nvidia-smi does not list it, as it does for the other GPUs."
        elif not (rate := rates[link]):
            if link in usual or not is_bridged:
                yield link, None, Health.DOWN, "It is inactive."
        elif speed and _number(rate) < _SLOWEST_SHARE * _number(speed):
            yield link, rate, Health.DEGRADED, f"It runs at {rate}; its like run at {speed}."


def _number(rate: str) -> float:
    return float(rate.split()[0])
