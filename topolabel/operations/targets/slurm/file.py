"""Brings Slurm's topology file up to date."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from topolabel.base import document
from topolabel.base.document import Document
from topolabel.base.errors import InputError, WriteError
from topolabel.base.progress import Progress
from topolabel.clients import slurm as scontrol
from topolabel.clients.cluster_view import ClusterView
from topolabel.generators import slurm
from topolabel.generators.contract import Generated
from topolabel.generators.slurm import NamedOptions, OldFile, SlurmFile, SlurmOptions
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, note, warning
from topolabel.model.snapshot import Snapshot
from topolabel.operations.targets.contract import Plan, Written
from topolabel.operations.targets.slurm import controller
from topolabel.operations.targets.slurm.guards import Guards, dropped_names
from topolabel.operations.targets.text import TextTarget
from topolabel.topology.slurm import parse, settings
from topolabel.topology.slurm.model import TopologyFile
from topolabel.topology.slurm.settings import Demands
from topolabel.views import slurm_change
from topolabel.writers import files


@dataclass(frozen=True, slots=True)
class _Installed:
    file: Path
    content: bytes | None
    parsed: TopologyFile
    demands: Demands  # of the slurm.conf beside it


@dataclass(frozen=True, slots=True)
class SlurmFileTarget:
    options: SlurmOptions
    path: str
    reconfigure: bool = False
    keeps_old_places: bool = True

    def plan(self, snapshot: Snapshot, cluster: ClusterView, held: ExitStack) -> Plan:
        file = files.resolve(self.path)
        held.enter_context(files.locked(file))
        installed = self._installed(file)
        known = None
        if self.reconfigure:
            controller.check_that_it_is_up(self.path)
            known = controller.known_nodes()
        kept = self._kept(installed, known)
        generate = partial(slurm.generate, snapshot, self.options.with_members(_partitions_nodes))
        new = generate(kept)
        named = {node.name for node in snapshot.nodes if node.partition or node.switches}
        strangers = list(controller.strangers(named, known, kept.known is not None)) if known else []
        plan = self._plan_of(new, installed, strangers)
        if new.text.encode() == installed.content and not new.withheld:
            return plan
        guards = Guards(old=installed.parsed, name=self.path)
        if objection := guards.against_any_change(new) or self._other_plugin(new, installed.demands):
            return replace(plan, objection=objection)

        def rest() -> Plan:
            held_back, withheld = guards.rest(new, kept, generate)
            return replace(self._plan_of(generate(held_back), installed, strangers), withheld=withheld)

        return replace(plan, objection=guards.objection(new), rest=rest)

    def _installed(self, file: Path) -> _Installed:
        content = files.read_old(file)
        parsed = parse.parse(Document(name=self.path, text=document.decode(content))) if content else TopologyFile()
        conf = Path(self.path).with_name("slurm.conf")
        is_slurms = Path(self.path).name in ("topology.conf", "topology.yaml") and os.access(conf, os.R_OK)
        demands = settings.read(document.load(str(conf))) if is_slurms else Demands()
        return _Installed(file=file, content=content, parsed=parsed, demands=demands)

    def _kept(self, installed: _Installed, known: set[str] | None) -> OldFile:
        topologies = installed.parsed.topologies
        if not self.keeps_old_places:
            topologies = [topology for topology in topologies if topology.name in installed.demands.topologies]
        known = None if self.options.short_blocks_load else known
        return OldFile(topologies=topologies, remembers=self.keeps_old_places, known=known)

    def _other_plugin(self, new: SlurmFile, demands: Demands) -> str | None:
        kind = new.topologies[0].kind
        if self.options.plugin or self.options.format != "conf" or demands.plugin not in {"block", "tree"} - {kind}:
            return None
        return (
            f"slurm.conf has TopologyPlugin=topology/{demands.plugin}, and slurmctld would not start with a {kind} "
            f"file, so {self.path} is unchanged. Choose with --plugin {demands.plugin} or --plugin {kind}"
        )

    def _plan_of(self, new: SlurmFile, installed: _Installed, findings: list[Finding]) -> Plan:
        changed = new.text.encode() != installed.content
        drift = list(controller.drift(new)) if self.reconfigure and not changed else []

        def preview() -> Written:
            old_text = document.decode(installed.content or b"")
            text = slurm_change.report(self.path, old_text, new.text, installed.parsed.topologies, new.topologies)
            return Written(text=text, summary=f"{self.path} {'would change' if changed else 'is up to date'}")

        def write(progress: Progress) -> Written:
            reloads = self.reconfigure and (changed or bool(drift))
            if changed:
                self._replace(new, installed)
            elif reloads:
                controller.load(new)
            summary = f"Wrote {self.path}" if changed else f"{self.path} is up to date"
            return Written(
                summary=f"{summary}; Slurm has loaded it" if reloads else summary, changed=changed or reloads
            )

        about_the_old = _about_the_old_file(installed.parsed, new, Path(self.path))
        return Plan(findings=[*new.findings, *findings, *about_the_old, *drift], preview=preview, write=write)

    def _replace(self, new: SlurmFile, installed: _Installed) -> None:
        """A file that Slurm rejects would stop the controller at its next start, so it must not stay."""
        previous = Path(f"{self.path}.previous")
        earlier = files.read_old(previous)
        if installed.content is not None:
            files.replace(previous, installed.content)
        with ExitStack() as undo:
            undo.callback(files.replace, previous, earlier)
            files.replace(installed.file, new.text.encode())
            if self.reconfigure:
                _load_or_restore(new, installed)
            undo.pop_all()


def _load_or_restore(new: SlurmFile, installed: _Installed) -> None:
    try:
        controller.load(new)
    except WriteError as error:
        files.replace(installed.file, installed.content)
        if isinstance(error, controller.NotAsWrittenError) and installed.content is not None:
            scontrol.reconfigure()
        undone = "the file is removed again" if installed.content is None else "the old file is restored"
        raise WriteError(f"{installed.file} was not loaded, and {undone}: {error}") from None
    except BaseException:
        files.replace(installed.file, installed.content)
        raise


def as_text(options: SlurmOptions) -> TextTarget:
    def generate(snapshot: Snapshot, cluster: ClusterView) -> Generated:
        file = slurm.generate(snapshot, options.with_members(_partitions_nodes))
        return Generated(text=file.text, findings=file.findings)

    return TextTarget(generate)


def _about_the_old_file(old: TopologyFile, new: SlurmFile, path: Path) -> Iterator[Finding]:
    if old.defects:
        yield warning(codes.OLD_FILE_DAMAGED, f"{old.defects[0]}. What could not be read of the old file is not kept.")
    if old.included:
        yield note(codes.INCLUDE_TAKEN_IN, f"{path} now holds the lines of {', '.join(old.included)}, and no Include.")
    if path.name == "topology.conf" and path.with_name("topology.yaml").exists():
        yield warning(codes.FILE_SHADOWED, f"Slurm 25.05 and later ignore {path} while topology.yaml is beside it.")
    if old.is_yaml:
        if gone := dropped_names(old, new):
            message = f"The topologies {gone} are gone; a Slurm partition that names one stops slurmctld."
            yield warning(codes.TOPOLOGY_RENAMED, message)
    elif old.topologies and old.topologies[0].kind != (kind := new.topologies[0].kind):
        yield warning(
            codes.PLUGIN_CHANGED,
            f"The file is now for topology/{kind}; set TopologyPlugin in slurm.conf to match.",
        )


def _partitions_nodes(topology: NamedOptions) -> list[str]:
    if not topology.partition:
        raise InputError(f"topologies.{topology.name}.podSelector is for Slinky; give nodes or partition")
    return scontrol.partition_nodes(topology.partition)
