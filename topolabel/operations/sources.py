"""The sources that a run was given, and the reading of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from topolabel.base import document
from topolabel.base.clock import now
from topolabel.base.digest import digest
from topolabel.base.errors import InputError
from topolabel.base.grouping import grouped
from topolabel.base.progress import Progress, no_progress
from topolabel.clients.cluster_view import ClusterView
from topolabel.model.kube_node import KubeNode
from topolabel.model.label_keys import AGENT, REPORT, STATE
from topolabel.model.link_reports import ReportAge
from topolabel.model.readings import Aspect, Reading, Trust
from topolabel.operations.link_memory import LinkMemory
from topolabel.providers import live, saved
from topolabel.providers.maps import guid_map
from topolabel.providers.request import ProviderRequest
from topolabel.topology.merge import MergeOptions

if TYPE_CHECKING:
    from topolabel.operations.stand_ins import SourceFailure, StandIns
    from topolabel.store.history import History


@dataclass(frozen=True, slots=True)
class Sources:
    files: Sequence[str] = ()
    providers: Sequence[str] = ()
    params: Mapping[str, Any] = field(default_factory=dict)
    credentials_path: str | None = None
    credentials: Mapping[str, str] | None = field(default=None, repr=False)
    given: Sequence[Reading] = ()  # already read
    wants_link_health: bool = False
    fallback_nodes: Sequence[str] | None = None  # whom the providers ask if Slurm does not list these
    page_size: int | None = None
    history: str | None = None
    history_keep: int = 200
    guid_maps: Sequence[str] = ()
    merging: MergeOptions = field(default_factory=MergeOptions)

    def __bool__(self) -> bool:
        return bool(self.files or self.providers)


@dataclass(frozen=True, slots=True)
class _SlowReadings:
    cluster: ClusterView = field(default_factory=ClusterView)  # as it was then
    files: Sequence[Reading] = ()
    others: Sequence[Reading] | None = None  # None until they have been read

    def still_true(self, cluster: ClusterView) -> list[Reading]:
        """What was read of a node is not true of another machine that has taken its name since."""
        others = list(self.others or ())
        if cluster is self.cluster or not self.cluster.clique_sources:
            return [*self.files, *others]
        present = cluster.nodes()
        gone = [old for name, old in self.cluster.nodes().items() if present.get(name, KubeNode(name)).uid != old.uid]
        if names := {name for old in gone for name in (old.name, old.instance_id)}:
            others = [_without(each, names) for each in others]
        return [*self.files, *others]


def _without(reading: Reading, names: set[str | None]) -> Reading:
    gone = names.union(instance for instance, name in reading.instance_names.items() if name in names)
    return replace(reading, nodes=[node for node in reading.nodes if node.name not in gone])


class Reader:
    """Reads the same sources again and again, as the controller does."""

    def __init__(self, sources: Sources, stand_ins: "StandIns | None" = None, hears_agents: bool = False) -> None:
        """With `stand_ins`, a source that fails does not stop the others.

        With `hears_agents`, the report-only agents are read whatever the sources are, since they rely on this reader.
        """
        if not sources:
            raise InputError("no source: give --from FILE or --provider NAME (or try `topolabel demo`)")
        self.sources = sources
        self.stand_ins = stand_ins
        self.hears_agents = hears_agents
        self.history = history_of(sources)
        self.providers = live.bind(sources.providers, sources.params)
        self._slow = _SlowReadings()
        self.link_memory = LinkMemory(self.history)

    def refresh(self, cluster: ClusterView, progress: Progress = no_progress) -> None:
        """Reads the files, the scans and the clouds. That can take minutes, so another thread may `read` meanwhile."""
        files = self._read_files()
        if not self.is_refreshed:
            self._slow = _SlowReadings(cluster=cluster, files=files)
        others = self._read_providers(cluster, progress, files, follow_cluster=False)
        if any(reading.controller for reading in (*files, *others)):
            others += self._earlier_trays()
        others += self._earlier_links([*files, *others])
        self._slow = _SlowReadings(cluster=cluster, files=files, others=others)
        if self.stand_ins:
            self.stand_ins.note_waiting(False)

    @property
    def is_refreshed(self) -> bool:
        return self._slow.others is not None

    def forget(self) -> None:
        self._slow = _SlowReadings()

    def read(self, cluster: ClusterView, progress: Progress = no_progress) -> list[Reading]:
        """What the last `refresh` gave, and what the cluster says now."""
        slow = self._slow
        if self.stand_ins:
            self.stand_ins.note_waiting(slow.others is None)
        cluster.saved_nodes = [node for file in slow.files for node in file.kube_nodes]
        if slow.cluster.clique_sources:
            cluster.as_source(slow.cluster.clique_sources)
        readings = slow.still_true(cluster)
        readings += self._read_providers(cluster, progress, slow.files, follow_cluster=True)
        if cluster.clique_sources or self.hears_agents:
            read = partial(self._read_cluster, cluster)
            readings += self.stand_ins.read("the cluster's nodes", read) if self.stand_ins else read()
        readings += self._in_place_of_the_lost(readings, cluster)
        if not any(reading.controller for reading in readings):
            self._refuse_an_unknown_name(readings)
        return readings

    def _earlier_trays(self) -> list[Reading]:
        """A host that is down cannot say which tray it is."""
        if not (latest := self.history and self.history.latest(now())):
            return []
        return [Reading(source=str(latest.file), trust=Trust.SNAPSHOT, earlier_nodes=latest.snapshot.nodes)]

    def _earlier_links(self, readings: Sequence[Reading]) -> list[Reading]:
        """The last counters, unless the operator gave some; and the cables, if only counters were read."""
        ages = {report.age for reading in readings for report in reading.link_reports}
        if ReportAge.FRESH not in ages:
            return []
        earlier = []
        has_a_cluster = self.providers or any(each.nodes or each.fabric or each.cables for each in readings)
        if not has_a_cluster and self.history and (latest := self.history.latest(now())):
            earlier += saved.read_all([str(latest.file)])
        if ReportAge.BASELINE not in ages:
            baseline = self.link_memory.baseline(readings)
            earlier.append(Reading(source="the last counters", trust=Trust.SNAPSHOT, link_reports=baseline))
        return earlier

    def _refuse_an_unknown_name(self, readings: Sequence[Reading]) -> None:
        names = [each.name for each in self.sources.merging.repair_cliques if each.name]
        is_complete = self.is_refreshed and not self.failures
        if names and is_complete and not any(node.partition_name for each in readings for node in each.nodes):
            cause = "only an NVLink controller knows partitions by name; add nmx-c or netq, or give a clique id"
            raise InputError(f"--repair-clique {names[0]!r}: {cause}")

    def _read_providers(
        self, cluster: ClusterView, progress: Progress, files: Sequence[Reading], follow_cluster: bool
    ) -> list[Reading]:
        request = ProviderRequest(
            nodes=self.sources.merging.nodes,
            fallback_nodes=self.sources.fallback_nodes,
            progress=progress,
            cluster=cluster,
            credentials_path=self.sources.credentials_path,
            page_size=self.sources.page_size,
            wants_link_health=self.sources.wants_link_health,
            known=files,
            credentials=self.sources.credentials,
        )
        providers = [provider for provider in self.providers if provider.follows_cluster == follow_cluster]
        return [reading for provider in providers for reading in self._read_provider(provider, request)]

    def _read_cluster(self, cluster: ClusterView) -> list[Reading]:
        from topolabel.providers.schedulers import agents_on_nodes, kubernetes_nodes  # pydantic is slow to import

        if cluster.clique_sources:
            return kubernetes_nodes.read_live(cluster, cluster.clique_sources)
        ours = [node for node in cluster.nodes().values() if STATE in node.labels or REPORT in node.annotations]
        agents, silent = agents_on_nodes.read_live(cluster, ours)
        reporting = [node for node in agents.nodes if AGENT not in cluster.nodes()[node.name].annotations]
        return [replace(agents, nodes=reporting), silent]

    def _read_files(self) -> list[Reading]:
        guid_maps = [guid_map.read(document.load(path)) for path in self.sources.guid_maps]
        specs = list(dict.fromkeys(self.sources.files))
        read_all = partial(saved.read_all, wants_link_health=self.sources.wants_link_health)
        if not self.stand_ins:
            return saved.joined([*self.sources.given, *read_all(specs), *guid_maps])
        readings = [*self.sources.given, *guid_maps]
        # The hosts' own files are one source, in which a bad file makes only its node unknown.
        for key, own in grouped(specs, lambda spec: "HOST=FILE" if saved.split_host(spec)[0] else spec).items():
            readings += self.stand_ins.read(f"--from {key}", partial(read_all, own), is_a_file=True)
        return saved.joined(readings)

    def _read_provider(self, provider: live.Provider, request: ProviderRequest) -> list[Reading]:
        if not (stand_ins := self.stand_ins):
            return provider.read(request)
        key = f"--provider {provider.name} {digest(repr((sorted(self.sources.params.items()), request.nodes)), 12)}"
        if provider.reads_in_parts:
            return provider.read(replace(request, read_part=lambda part, read: stand_ins.read(f"{key} {part}", read)))
        return stand_ins.read(key, partial(provider.read, request))

    def label_prefixes(self, follow_cluster: bool) -> list[str]:
        """How the node labels start that those providers read."""
        providers = [provider for provider in self.providers if provider.follows_cluster == follow_cluster]
        return [prefix for provider in providers for prefix in provider.label_prefixes()]

    @property
    def failures(self) -> Sequence["SourceFailure"]:
        return self.stand_ins.failures if self.stand_ins else ()

    @property
    def has_old_gpu_readings(self) -> bool:
        stand_ins = [failure.stand_in for failure in self.failures]
        readings = (reading for stand_in in stand_ins if stand_in for reading in stand_in.readings)
        return bool(self.history and None in stand_ins) or any(Aspect.NVLINK in reading.covers for reading in readings)

    def _in_place_of_the_lost(self, readings: Sequence[Reading], cluster: ClusterView) -> list[Reading]:
        """For a source with no last good reading, the history or the labels speak, with less trust than any other."""
        if not (lost := [failure.error for failure in self.failures if not failure.stand_in]):
            return []
        if self.history and (latest := self.history.latest(now())):
            return saved.read_all([str(latest.file)])
        if not any(reading.nodes or reading.fabric or reading.neighbours for reading in readings):
            raise lost[0]
        if cluster.clique_sources or self.hears_agents:
            from topolabel.providers.schedulers import kubernetes_nodes  # pydantic is slow to import

            return [kubernetes_nodes.as_last_labelled(cluster.nodes().values())]
        return []


def history_of(sources: Sources) -> "History | None":
    if not sources.history:
        return None
    from topolabel.store.history import History  # pydantic is slow to import

    return History(folder=Path(sources.history), keep=sources.history_keep)


def reader_that_keeps_going(sources: Sources, hears_agents: bool = False) -> Reader:
    from topolabel.operations.stand_ins import StandIns  # pydantic is slow to import

    return Reader(sources, StandIns(sources.history), hears_agents)
