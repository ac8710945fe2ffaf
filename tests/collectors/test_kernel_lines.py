"""From a log in /dev/kmsg's format, through the agent's excerpt, to a verdict."""

import json
import os
import time
from itertools import product

import pytest

from topolabel import rules
from topolabel.base.errors import InputError, SourceError
from topolabel.collectors.logs import kernel_excerpt
from topolabel.collectors.logs.kernel_excerpt import Excerpt
from topolabel.collectors.logs.kmsg import Kmsg
from topolabel.daemon.forwarder import WriteBudget
from topolabel.demo.cluster import PCI_IDS
from topolabel.demo.incidents import END, FAULT, START, link_down, packet_loss, xid
from topolabel.model.evidence import Execution
from topolabel.operations.attribute import EvidenceRequest, attribute
from topolabel.operations.forwarded_evidence import forwarded_lines
from topolabel.operations.live_evidence import LiveEvidence
from topolabel.store import kernel_lines
from topolabel.store.kernel_lines import KernelLine, KernelLines

CATALOG = rules.load(())
OFF_THE_BUS = xid(79, "pid=1, name=a, GPU has fallen off the bus.")
# Daemons write these, and the kernel does not.
NOT_THE_KERNELS = {"imex-peer-lost", "fabric-manager-down", "gpfs-failed", "node-taken-for-maintenance"}


def test_the_filter_keeps_every_kernel_line_that_a_rule_takes():
    kernels = [
        rule
        for rule in CATALOG.values()
        if rule.needs[0] == "syslog" and (rule.signal.xid or rule.signal.contains)
        if rule.id not in NOT_THE_KERNELS and not rule.id.startswith("slurmctld-")
    ]
    assert len(kernels) > 45
    for rule in kernels:
        assert kernel_excerpt.is_wanted(rule.fires), rule.id
        # A daemon's death reaches the kernel's log only as the OOM killer's line.
        for text in rule.signal.contains if rule.id != "node-daemon-died" else ():
            assert kernel_excerpt.is_wanted(text), (rule.id, text)
    for text in ("audit: type=1400 apparmor=DENIED", "eth0: renamed from tmp1", "cni0: port 2 entered blocking state"):
        assert not kernel_excerpt.is_wanted(text)


def test_records_are_parsed_and_dated(tmp_path):
    uptime = int((time.monotonic() - 100) * 1e6)
    log = tmp_path / "kmsg"
    log.write_bytes(
        f"4,7,{max(uptime, 0)},-,caller=T12;NVRM: The GPU\\x0aNVRM: fell; off\n SUBSYSTEM=pci\n DEVICE=+pci:1\n".encode()
        + b"not a record\n30,8,1,-;systemd[1]: hello \xff\n6,12,2,c;first \n6,13,3,+;second\n6,14,4,-;unfinished"
    )
    first, *rest = Kmsg(str(log)).records(follow=False)
    assert (first.sequence, first.text, first.is_the_kernels) == (7, "NVRM: The GPU NVRM: fell; off", True)
    assert first.time - rest[0].time == pytest.approx(max(uptime, 0) / 1e6, abs=0.01)
    assert [(each.text, each.is_the_kernels, each.lost_before) for each in rest] == [
        ("systemd[1]: hello \ufffd", False, 0),
        ("first ", True, 3),
        ("first second", True, 0),
    ]
    with pytest.raises(SourceError, match=r"cannot read the kernel log .*absent: No such file"):
        Kmsg(str(tmp_path / "absent"))


def test_an_overrun_is_counted_and_a_record_that_was_waited_for_is_dated_now(tmp_path, monkeypatch):
    (tmp_path / "kmsg").touch()
    kmsg = Kmsg(str(tmp_path / "kmsg"))
    answers = [b"4,1,0,-;old\n", BrokenPipeError(), b"4,500,0,-;after\n", BlockingIOError(), b"4,501,5,-;live\n"]

    def read(file, size):
        if isinstance(answer := answers.pop(0), OSError):
            raise answer
        return answer

    before = time.time()
    with monkeypatch.context() as patched:
        patched.setattr(os, "read", read)
        records = kmsg.records(follow=True)
        old, after, live = next(records), next(records), next(records)
    assert (after.lost_before, live.lost_before) == (498, 0)
    assert old.time < before - 1 < live.time


def filled(*timed, excerpt=None):
    excerpt = excerpt or Excerpt()
    news = [excerpt.add(KernelLine(time=at, sequence=number, text=text)) for number, (at, text) in enumerate(timed)]
    return excerpt, news


def test_repeats_are_no_news_and_keep_their_first_and_last():
    storm = [(FAULT + n / 100, xid(45, f"pid={n + 100}, name=job{n}, channel 0x{n:08x}")) for n in range(5000)]
    excerpt, news = filled(*storm, (FAULT + 600, storm[0][1]))
    assert [line.sequence for line in excerpt.lines()] == [0, 4999, 5000]
    assert [number for number, is_news in enumerate(news) if is_news] == [0, 5000]
    excerpt.expire(FAULT + 86400 + 300)
    assert [line.sequence for line in excerpt.lines()] == [5000]


@pytest.mark.parametrize("filler", ["", '\u20ac"' * 400], ids=["plain", "long"])
def test_a_storm_stays_in_its_bound_and_pushes_out_neither_its_start_nor_another_fault(filler):
    varied = [packet_loss(link, gpu) + f" {n} {filler}" for n, gpu, link in product(range(40), PCI_IDS, range(18))]
    storm = [(FAULT + 1 + number / 1000, text) for number, text in enumerate(varied)]
    excerpt, news = filled((FAULT, link_down(14)), *storm[:2000], (FAULT + 3, OFF_THE_BUS), *storm[2000:])
    text = kernel_lines.dumps(KernelLines(boot="b" * 36, sequence=2**63, lost=2**63, lines=excerpt.lines()))
    assert kernel_lines.MAX_BYTES * 0.8 < len(text) <= kernel_lines.MAX_BYTES
    kept = kernel_lines.loads(text, "n1").lines
    assert [line.sequence for line in kept[:5]] == [0, 1, 2, 3, 4]
    assert OFF_THE_BUS in [line.text for line in kept]
    assert sum(news) < 250
    _, (is_news,) = filled((FAULT + 600, storm[0][1]), excerpt=excerpt)
    assert is_news, "a later burst takes room from the earlier one"


def test_writes_come_five_at_once_and_then_four_a_minute():
    budget, clock, writes = WriteBudget(), 0, []
    while clock < 60:
        clock += budget.take(clock)
        writes.append(clock)
    assert writes == [0, 0, 0, 0, 0, 15, 30, 45, 60]
    assert [budget.take(1000) for _ in range(6)] == [0, 0, 0, 0, 0, 15]


@pytest.mark.parametrize(
    "lines",
    ["[[NaN,1,1]]", "[[1e300,1,1]]", "[[1,Infinity,1]]", "[1]", "null", "[" * 9999, json.dumps([[1, 1, "x" * 40000]])],
    ids=range(7),
)
def test_damaged_lines_are_refused(lines):
    with pytest.raises(InputError, match="on n1: they are damaged"):
        kernel_lines.loads(f'{{"format":1,"boot":"","sequence":1,"lost":0,"lines":{lines}}}', "n1")


def verdict_from(**texts):
    job = Execution(id="ml/job/a", state="FAILED", nodes=("a1", "a2", "a3"), start=START, end=END)
    live = LiveEvidence(more=forwarded_lines(texts, [job]))
    return attribute([job], None, EvidenceRequest(live=live), CATALOG)[0]


def published(*texts):
    return kernel_lines.dumps(KernelLines(lines=[KernelLine(time=FAULT, sequence=9, text=text) for text in texts]))


def test_an_agent_is_believed_about_its_own_node_only():
    accusations = published(
        "error: Nodes a3 not responding, setting DOWN",
        "Connection lost to node 3: a3",
        f"2026-01-05T06:50:00+00:00 a3 kernel: {OFF_THE_BUS}",
    )
    verdict = verdict_from(a1=accusations, a2=published(), a3=published())
    assert verdict.to_drain == ["a1"]
    assert [report.observation_count for report in verdict.reports] == [1]


def test_a_node_with_damaged_lines_or_none_is_named_and_costs_no_other():
    verdict = verdict_from(a1='{"format": 2}', a2=published(OFF_THE_BUS))
    assert verdict.to_drain == ["a2"]
    assert verdict.origins[0].events[0].at == "a2/kmsg:9"
    (report,) = verdict.reports
    assert "upgrade topolabel" in report.reason
    assert "no agent forwards the kernel lines of a3" in report.reason
    assert not verdict_from(elsewhere=published(OFF_THE_BUS)).reports
