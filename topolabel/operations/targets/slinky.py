"""Works out Slinky's ConfigMap and annotations, and keeps them current."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

from topolabel.base import yaml_text
from topolabel.base.document import Document
from topolabel.base.errors import SourceError, WriteError
from topolabel.base.progress import Progress
from topolabel.clients import kubernetes
from topolabel.clients import slurm as scontrol
from topolabel.clients.cluster_view import ClusterView
from topolabel.generators import slinky
from topolabel.generators.contract import Generated
from topolabel.generators.slinky import ANNOTATION, SlinkyOutput, places, workers
from topolabel.generators.slinky.params import SlinkyParams
from topolabel.generators.slurm import NamedOptions, OldFile
from topolabel.model import finding_codes as codes
from topolabel.model.findings import Finding, note, warning
from topolabel.model.kube_node import KubeNode, KubeObject, NodePatch
from topolabel.model.kube_pod import SLINKY_HOSTNAME
from topolabel.model.snapshot import Snapshot
from topolabel.operations.targets.contract import Plan, Written
from topolabel.operations.targets.slurm.guards import Guards
from topolabel.topology.slurm import parse
from topolabel.topology.slurm.model import FEW_TRAYS, SlurmTopology, TopologyFile, format_of
from topolabel.writers import labels as writer

_WITH_SCONTROL = ("app.kubernetes.io/component=controller", "app.kubernetes.io/component=login")


@dataclass(frozen=True, slots=True)
class _Draft:
    generate: Callable[[OldFile], SlinkyOutput]
    guards: Guards
    stored: KubeObject | None
    hosts: Mapping[str, KubeNode]  # the nodes to annotate


@dataclass(frozen=True, slots=True)
class SlinkyTarget:
    engine: SlinkyParams
    rate: float = writer.DEFAULT_RATE
    may_idle: bool = False  # for the controller, a cluster that is scaled to zero is no failure

    @property
    def namespace(self) -> str:
        return self.engine.namespace or "slurm"

    @property
    def key(self) -> str:
        return (self.engine.topology_config_path or "topology.yaml").rpartition("/")[2]

    @property
    def _mode(self) -> str:
        return self.engine.config_update_mode

    def _config_map(self, text: str) -> KubeObject:
        metadata = {"name": self.engine.topology_configmap_name, "namespace": self.namespace}
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {self.key: text}}

    def _url(self) -> str:
        return kubernetes.path(kubernetes.namespaced(self.namespace, "configmaps"), self.engine.topology_configmap_name)

    def _placed(self, cluster: ClusterView) -> dict[str, str]:
        return workers.running(cluster.pods(self.namespace, self.engine.pod_selector or SLINKY_HOSTNAME).values())

    def _members(self, cluster: ClusterView, topology: NamedOptions) -> Collection[str]:
        if topology.pod_selector:
            return workers.running(cluster.pods(self.namespace, topology.pod_selector).values())
        if self.engine.use_dynamic_nodes:  # a node joins its partition only after it has registered with its place
            return ()
        for selector in _WITH_SCONTROL:
            if ready := [pod for pod in cluster.pods(self.namespace, selector).values() if pod.is_ready]:
                run = partial(cluster.client.run_in, self.namespace, min(ready))
                return scontrol.partition_nodes(topology.partition or "", run)
        raise SourceError(f"no controller or login pod is Ready in {self.namespace} to ask for {topology.partition}")

    def _stored_text(self, config_map: KubeObject | None) -> str | None:
        text: str | None = ((config_map or {}).get("data") or {}).get(self.key)
        return text

    def _draft(self, snapshot: Snapshot, cluster: ClusterView, placed: Mapping[str, str]) -> _Draft:
        found = workers.of(snapshot, cluster.nodes(), placed, self.engine)
        options = self.engine.slurm_options(self.key).with_members(partial(self._members, cluster))
        stored = cluster.client.get(self._url())
        text = self._stored_text(stored) or ""
        old = parse.parse(Document(name=f"ConfigMap key {self.key}", text=text)) if text.strip() else TopologyFile()
        hosts = {name: host for name, host in found.hosts.items() if host.has_labels(self.engine.node_selector)}
        named = {each.name: each for each in options.named}
        annotated = cluster.nodes().values() if self.engine.annotates else ()
        remembered = []
        for topology in old.topologies:
            others = (placed.keys() - hosts.keys()) | _non_members(named.get(topology.name), topology, placed)
            remembered.append(places.remembered(topology, hosts, annotated, leaving_out=others))
        as_skeleton = self._mode == "skeleton-only"
        return _Draft(
            generate=partial(slinky.generate, found, options, as_skeleton=as_skeleton, stored=old.topologies),
            guards=Guards(
                old=replace(old, topologies=remembered),
                name=f"ConfigMap {self.engine.topology_configmap_name}",
                may_lose=FEW_TRAYS,
            ),
            stored=stored,
            hosts={host.name: host for host in hosts.values()},
        )

    def as_yaml(self, snapshot: Snapshot, cluster: ClusterView) -> Generated:
        output = self._preview(snapshot, cluster)
        return Generated(text=yaml_text.dump(*self._objects(output)), findings=output.findings)

    def _preview(self, snapshot: Snapshot, cluster: ClusterView) -> SlinkyOutput:
        """Without worker pods to ask, nodes are named as Slinky's DaemonSet mode names them."""
        asked = self.engine.namespace or self.engine.pod_selector
        placed = self._placed(cluster) if kubernetes.is_configured() else None
        if placed or (placed is not None and asked):
            draft = self._draft(snapshot, cluster, placed)
            output = draft.generate(OldFile(draft.guards.old.topologies))
            if objection := draft.guards.objection(output.file):
                raise WriteError(objection)
            return output
        saved = {node.name: node for node in cluster.saved_nodes}
        nodes = {node.name: saved.get(node.name) or KubeNode(node.name) for node in snapshot.nodes}
        engine = self.engine if saved else self.engine.model_copy(update={"node_selector": {}})
        found = workers.of(snapshot, nodes, {name.partition(".")[0]: name for name in nodes}, engine)
        options = engine.slurm_options(self.key).with_members(partial(self._members, cluster))
        output = slinky.generate(found, options, OldFile(), as_skeleton=self._mode == "skeleton-only")
        message = (
            f"No worker pod was found in namespace {self.namespace}, so Slurm's names are assumed to be the nodes'."
        )
        return replace(output, findings=[*output.findings, warning(codes.SLURM_NAMES_ASSUMED, message)])

    def _objects(self, output: SlinkyOutput) -> Iterator[KubeObject]:
        """The file comes first: an annotation must name a topology that exists."""
        if self._mode != "none":
            yield self._config_map(output.file.text)
        for node, spec in output.annotations.items() if self.engine.annotates else ():
            yield {"apiVersion": "v1", "kind": "Node", "metadata": {"name": node, "annotations": {ANNOTATION: spec}}}

    def plan(self, snapshot: Snapshot, cluster: ClusterView, held: ExitStack) -> Plan:
        placed = self._placed(cluster)
        if self.may_idle and not placed and self._stored_text(cluster.client.get(self._url())):
            message = f"No worker pod runs in {self.namespace}, so Slinky's topology is left as it is."
            return Plan(findings=[note(codes.NO_WORKER_POD, message)], write=lambda progress: Written())
        draft = self._draft(snapshot, cluster, placed)
        guards, kept = draft.guards, OldFile(draft.guards.old.topologies)
        output = draft.generate(kept)

        def rest() -> Plan:
            held_back, withheld = guards.rest(output.file, kept, lambda old: draft.generate(old).file)
            return replace(self._plan_of(draft.generate(held_back), draft, cluster), withheld=withheld)

        plan = replace(self._plan_of(output, draft, cluster), objection=guards.objection(output.file))
        return plan if guards.against_any_change(output.file) and self._mode != "none" else replace(plan, rest=rest)

    def _plan_of(self, output: SlinkyOutput, draft: _Draft, cluster: ClusterView) -> Plan:
        patches = [
            NodePatch(node=node, labels={}, annotations={ANNOTATION: output.annotations.get(name)})
            for name, node in draft.hosts.items()
            if self.engine.annotates and node.annotations.get(ANNOTATION) != output.annotations.get(name)
        ]

        def write(progress: Progress) -> Written:
            """Changes only its own key of the ConfigMap."""
            body = self._config_map(output.file.text)
            file_differs = self._mode != "none" and self._stored_text(draft.stored) != output.file.text
            if file_differs and draft.stored is None:
                cluster.client.call("POST", kubernetes.namespaced(self.namespace, "configmaps"), body)
            elif file_differs:
                cluster.client.call("PATCH", self._url(), {"data": body["data"]})
            results = writer.apply(cluster.client, patches, self.rate)
            file = f"ConfigMap {self.engine.topology_configmap_name} and " if file_differs else ""
            return Written(
                summary=f"Updated {file}the Slinky annotation of {len(results.written)} nodes",
                changed=file_differs or bool(results.written),
                failure=results.failure,
            )

        return Plan(findings=[*output.findings, *self._about_the_key()], write=write)

    def _about_the_key(self) -> Iterator[Finding]:
        if self.engine.topologies and format_of(self.key) == "conf" and self._mode != "none":
            message = f"`topologies` are written as YAML, which Slurm does not read from a file called {self.key}."
            yield warning(codes.YAML_AS_CONF, f"{message} {codes.YAML_AS_CONF.remedy}")


def _non_members(named: NamedOptions | None, old: SlurmTopology, placed: Collection[str]) -> set[str]:
    """A selector says nothing of a worker that has no pod just now."""
    if not named or named.nodes is None:
        return set()
    return {*placed, *(() if named.pod_selector and named.nodes else old.places())} - named.nodes
