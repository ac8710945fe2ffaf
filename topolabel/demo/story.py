"""A day of the example cluster. Each result is worked out by the code of the command that is shown above it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from topolabel import rules
from topolabel.base import document
from topolabel.base.clock import now
from topolabel.clients.cluster_view import ClusterView
from topolabel.collectors.jobs import sacct
from topolabel.demo import cluster, dumps, incidents
from topolabel.demo.scheduler import ExampleScheduler
from topolabel.generators import slurm
from topolabel.generators.quarantine import QuarantineRules
from topolabel.model.findings import Finding
from topolabel.model.snapshot import Snapshot
from topolabel.operations import attribute
from topolabel.operations.ledger import Ledger
from topolabel.operations.quarantine import QuarantineTarget
from topolabel.operations.reconcile import Observer, PassOptions, reconcile
from topolabel.operations.report import gather
from topolabel.operations.report.scheduler import SchedulerQuestion
from topolabel.operations.sources import Reader, Sources
from topolabel.store.database import Database
from topolabel.store.history import History
from topolabel.store.verdicts import VerdictStore
from topolabel.topology.merge import MergeOptions
from topolabel.topology.merge.claims import RepairClique
from topolabel.topology.racks import Racks
from topolabel.topology.slurm.model import SHORT_BLOCKS
from topolabel.views import notices, quarantine, table, verdict
from topolabel.views.report import screen
from topolabel.writers import files

_FABRIC, _GPUS, _DATABASE, _HISTORY = "ibnetdiscover.txt", "nvidia-smi.txt", "topolabel.db", "history"
_MORNING_GPUS, _NODES = "nvidia-smi-morning.txt", "nodes.txt"
_REPAIR_CLIQUE = 7
_DAY = timedelta(days=1)


class Scene(NamedTuple):
    narration: str = ""
    command: str = ""  # without `topolabel`
    result: str = ""
    findings: Sequence[Finding] = ()
    snapshot: Snapshot | None = None


def _froms(*names: str) -> str:
    return " ".join(f"--from {name}" for name in names)


def console_arguments(folder: Path) -> list[str]:
    """What makes topolabel serve the example's morning, from the files that were saved in this folder."""
    sources = [word for name in (_FABRIC, _MORNING_GPUS, _NODES) for word in ("--from", str(folder / name))]
    return ["serve", *sources, "--db", str(folder / _DATABASE), "--history", str(folder / _HISTORY)]


class Story:
    """It writes its files into the current directory, and reaches no scheduler, webhook or network."""

    def __init__(self) -> None:
        self.cluster = cluster.example()
        self.incident = incidents.example(self.cluster)
        self.scheduler = ExampleScheduler(self.cluster.hosts)
        self.database = Database(_DATABASE)
        self.ledger = Ledger(self.database)
        self._save(_FABRIC, dumps.ibnetdiscover(self.cluster).replace(dumps.SCANNED_AT, now().ctime()))
        self.snapshot = self._read([_FABRIC, self._save_gpus(_GPUS)])

    def until_the_morning(self) -> Iterator[Scene]:
        yield from self._racks()
        yield self._failure()
        narration = "The quarantine takes that tray, and no victim. The example's in-memory scheduler stands for Slurm."
        yield self._quarantine(narration, _GPUS)
        yield self._message()
        yield self._report()

    def repair(self) -> Iterator[Scene]:
        tray = self.cluster.hosts[self.incident.node or ""]
        options = f" --repair-clique {_REPAIR_CLIQUE} --settle 0"
        self.cluster.repartition([tray], _REPAIR_CLIQUE)
        narration = f"A technician moves {tray.name} into the repair partition. The tray that lost a GPU is taken too."
        yield self._quarantine(narration, self._save_gpus("nvidia-smi-in-repair.txt"), options)
        self.cluster.repartition([tray], cluster.DEFAULT_CLIQUE)
        narration = f"Mended, {tray.name} is back in its rack's partition, and returns."
        yield self._quarantine(narration, self._save_gpus("nvidia-smi-repaired.txt"), options)

    def files(self) -> dict[str, bytes]:
        """By their paths. The database is as it is now, without SQLite's side files."""
        self.database.select("PRAGMA wal_checkpoint(TRUNCATE)")
        patterns = ("*.txt", "*.log", _DATABASE, f"{_HISTORY}/*.json")
        return {str(file): file.read_bytes() for pattern in patterns for file in Path().glob(pattern)}

    def _save(self, name: str, text: str) -> str:
        files.write(name, text)
        return name

    def _save_gpus(self, name: str) -> str:
        return self._save(name, dumps.nvidia_smi(self.cluster))

    def _sources(self, names: Sequence[str]) -> Sources:
        merging = MergeOptions(repair_cliques=[RepairClique.parse(str(_REPAIR_CLIQUE))])
        return Sources(files=names, merging=merging)

    def _read(self, names: Sequence[str]) -> Snapshot:
        return reconcile(Reader(self._sources(names)), [], Observer(), PassOptions()).snapshot

    def _racks(self) -> Iterator[Scene]:
        yield Scene(
            narration="A generated cluster of 8 GB200 racks: r003 is split for a tenant, r005-c07 is waiting\n"
            "for Fabric Manager, and r007-c12 has a dead InfiniBand cable.",
            command=f"show {_froms(_FABRIC, _GPUS)}",
            result=table.cluster(self.snapshot),
            findings=self.snapshot.findings,
            snapshot=self.snapshot,
        )
        generated = slurm.generate(self.snapshot, slurm.SlurmOptions(version=SHORT_BLOCKS))
        yield Scene(
            command=f"generate slurm {_froms(_FABRIC, _GPUS)} --slurm-version 25.05",
            result=generated.text,
            findings=Racks.of(self.snapshot).findings_in_words(generated.findings),
            snapshot=self.snapshot,
        )

    def _failure(self) -> Scene:
        delay = now().timestamp() // 3600 * 3600 - 3 * 3600 - incidents.START
        jobs = self._save("sacct.txt", incidents.sacct(self.incident, delay))
        log = self._save("kern.log", self.incident.syslog(delay))
        executions = sacct.read(document.load(jobs), None)
        evidence = attribute.EvidenceRequest([log])
        (found,) = attribute.attribute(executions, self.snapshot, evidence, rules.load(), ledger=self.ledger)
        return Scene(
            narration="One NVLink fails in rack r002, and all 64 GPUs of a job log errors. The verdict is stored.",
            command=f"attribute {_froms(_FABRIC, _GPUS)} --sacct {jobs} --logs {log} --db {_DATABASE}",
            result=verdict.report(found, self.snapshot),
        )

    def _quarantine(self, narration: str, gpus: str, options: str = "") -> Scene:
        target = QuarantineTarget(scheduler="slurm", rules=QuarantineRules(settle=0), ledger=self.ledger)
        state = self.scheduler.state()
        plan = target.decide(self._read([gpus]), state)
        target.apply(plan, state, self.scheduler)
        command = f"quarantine {_froms(gpus)} --scheduler slurm --db {_DATABASE}{options} --apply"
        return Scene(narration=narration, command=command, result=quarantine.as_text(plan))

    def _message(self) -> Scene:
        (fault,) = VerdictStore(self.database).faults()
        body = notices.for_slack(notices.as_json(notices.of_fault(fault), now().timestamp()))
        narration = "With a webhook, the verdict is sent once, and so is the drain. This is the text that Slack gets."
        return Scene(narration=narration, result=body["text"] + "\n")

    def _report(self) -> Scene:
        History(Path(_HISTORY), keep=1).record(replace(self.snapshot, taken_at=now() - _DAY))
        self.cluster.hosts["r006-c03"].condition = "lost"
        names = [_FABRIC, self._save_gpus(_MORNING_GPUS), self._save(_NODES, self.scheduler.listing())]
        request = gather.ReportRequest(
            sources=replace(self._sources(names), history=_HISTORY),
            snapshot=self._read(names),
            scheduler=SchedulerQuestion(ClusterView()),
            seconds=_DAY.total_seconds(),
            db=self.database.path,
        )
        return Scene(
            narration="By the morning r006-c03 has lost a GPU, and the quarantine has not run again.",
            command=f"report {_froms(*names)} --db {_DATABASE} --history {_HISTORY}",
            result=screen.text(gather.report(request)),
        )
