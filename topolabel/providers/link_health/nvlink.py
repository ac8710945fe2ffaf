"""`nvidia-smi nvlink -s` and `-e`, from one host or from many.

GPU 0: NVIDIA GB200 (UUID: GPU-7c1f0a52-9e3b-4d68-a1c4-0b5e2f8d9a37)
     Link 0: 50 GB/s
     Link 1: <inactive>
     Link 2: Symbol Errors: 12
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from topolabel.model.cables import Health
from topolabel.model.link_reports import Complaint, Count, LinkReport, PortEnd, PortReport, ReportedGpu
from topolabel.model.nodes import rack_scale_product
from topolabel.model.readings import Reading, Trust
from topolabel.providers.link_health import of_hosts
from topolabel.providers.saved_file import SavedFile
from topolabel.topology.links.errors import thresholds
from topolabel.topology.links.errors.nvlinks import STATES

_GPU = re.compile(r"GPU ([0-9]{1,3}): ([^\n(]{1,100}) \(UUID: ([^)\n]{0,80})\)")
_ALL_INACTIVE = re.compile(r"all links are inactive", re.IGNORECASE)
_NO_NVLINK = re.compile(r"support Nvlink|Not Supported", re.IGNORECASE)
_STATE = re.compile(r"Link ([0-9]{1,3}): +(?:([0-9]{1,5}(?:\.[0-9]{1,9})? GB/s)|<inactive>)")
_ANY_COUNTER = re.compile(r"Link [0-9]{1,3}: [\w ]{1,40}(?:Errors|BER|events)\b")
_NO_HANDLE = re.compile(r"Unable to determine the device handle for (?:GPU ?([0-9]{1,3})(?=: ))?.*", re.IGNORECASE)
_LOST = re.compile(r"GPU is lost|GPU requires reset|fallen off the bus|\A\s*(?:.*: )?Unknown Error\s*\Z")
_ANY_OUTPUT = re.compile(f"{_GPU.pattern}|Unable to determine the device handle")
_ONLY_LOST = re.compile(r"\(UUID: [^)\n]{0,80}\)\n.{0,200}GPU is lost")
_NAMES = "|".join([*thresholds.OF_NVLINKS, "Symbol BER", "Effective BER"])
_NOT_ZERO = re.compile(rf"Link ([0-9]{{1,3}}): ({_NAMES}): +(?!15[eE]-255)([1-9][0-9.eE-]{{0,19}})")


def recognises(file: SavedFile) -> bool:
    signs = (_STATE, _ANY_COUNTER, _ALL_INACTIVE, _NO_NVLINK, _ONLY_LOST)
    return bool(_GPU.search(file.head)) and any(sign.search(file.head) for sign in signs)


def read_saved(file: SavedFile) -> list[Reading]:
    source = file.document.name
    reports: list[LinkReport] = []
    problems = {}
    for host, text in of_hosts.outputs(file, _ANY_OUTPUT, file.host).items():
        of_the_host = LinkReport(program="", source=source, host=host)
        # Such a line takes the place of a GPU's heading, so it is not about the GPU above it.
        unreachable = list(_NO_HANDLE.finditer(text)) if "device handle" in text else []
        for line in unreachable:
            gpu = ReportedGpu(number=int(line[1]) if line[1] else None, product="")
            reports.append(_lost(of_the_host._replace(device=line[0][:100]), gpu, line[0]))
        _, *parts = _GPU.split(_NO_HANDLE.sub("", text) if unreachable else text)
        if not parts and not unreachable:
            problems[host] = text
        of_its_gpus: list[LinkReport] = []
        is_whole = True
        for number, product, uuid, lines in zip(*(parts[start::4] for start in range(4)), strict=True):
            gpu = ReportedGpu(number=int(number), product=product)
            own = list(_of_a_gpu(of_the_host._replace(device=uuid), gpu, lines))
            if not own and (lines.strip() or rack_scale_product(product)):
                problems[f"{host} GPU {number}"] = lines
            is_whole = is_whole and bool(own)
            of_its_gpus += own
        # A GPU that is listed but unread must not look like one that is gone.
        reports += (each if is_whole else each._replace(is_partial=each.program == STATES) for each in of_its_gpus)
    findings = of_hosts.unread("nvidia-smi nvlink", problems)
    return [Reading(source=source, trust=Trust.GPU, findings=findings, link_reports=reports)]


def _lost(report: LinkReport, gpu: ReportedGpu, said: str) -> LinkReport:
    reason = f"nvidia-smi cannot reach the GPU: {' '.join(said.split())[:160].rstrip('.')}."
    all_links = PortReport(end=PortEnd(), complaints=(Complaint(health=Health.DOWN, reason=reason),))
    return report._replace(program=STATES, gpu=gpu, ports=(all_links,))


def _of_a_gpu(report: LinkReport, gpu: ReportedGpu, lines: str) -> Iterator[LinkReport]:
    if lost := _LOST.search(lines):
        yield _lost(report, gpu, lost[0])
        return
    if _ANY_COUNTER.search(lines):
        yield report._replace(program="nvidia-smi nvlink -e", gpu=gpu, ports=_counters(lines))
    if "GB/s" in lines or "<inactive>" in lines or _ALL_INACTIVE.search(lines):
        yield report._replace(program=STATES, gpu=gpu._replace(rates=_rates(lines)))
    elif _NO_NVLINK.search(lines) and not _ANY_COUNTER.search(lines):
        yield report._replace(program=STATES, gpu=gpu)


@lru_cache(maxsize=64)  # nearly all GPUs print the same
def _rates(lines: str) -> tuple[tuple[int, str | None], ...]:
    return tuple((int(link), rate or None) for link, rate in _STATE.findall(lines))


def _counters(lines: str) -> tuple[PortReport, ...]:
    by_link: dict[int, dict[str, str]] = {}
    for link, name, value in _NOT_ZERO.findall(lines):
        by_link.setdefault(int(link), {})[name] = value
    ports = []
    for link, values in by_link.items():
        counts = {name: int(text) for name, text in values.items() if name in thresholds.OF_NVLINKS and text.isdigit()}
        complaints = thresholds.of_an_nvlink(
            symbol=of_hosts.rate_in(values.get("Symbol BER")),
            effective=of_hosts.rate_in(values.get("Effective BER")),
            failed_recoveries=counts.get(thresholds.FAILED_RECOVERIES, 0),
        )
        listed = tuple(Count(counter=name, value=value) for name, value in counts.items())
        ports.append(PortReport(end=PortEnd(link), counts=listed, complaints=complaints))
    return tuple(ports)
