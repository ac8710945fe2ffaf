"""Kueue's Topology and ResourceFlavor."""

from topolabel.generators import objects
from topolabel.generators.contract import Generated, GeneratorRequest
from topolabel.generators.levels import Levels
from topolabel.generators.objects import ObjectKind, own_labels
from topolabel.model.kube_node import KubeObject
from topolabel.model.snapshot import Snapshot

OPTIONS = (objects.NAME_OPTION,)
_TOPOLOGY = ObjectKind(api_version="kueue.x-k8s.io/v1beta2", kind="Topology", plural="topologies")
_FLAVOR = ObjectKind(api_version="kueue.x-k8s.io/v1beta2", kind="ResourceFlavor", plural="resourceflavors")
KINDS = (_TOPOLOGY, _FLAVOR)


def generate(snapshot: Snapshot, request: GeneratorRequest) -> Generated:
    return objects.as_yaml(build, snapshot, request)


def build(levels: Levels, name: str) -> list[KubeObject]:
    return [
        _TOPOLOGY.of(name, own_labels(name), {"levels": levels.widest_first()}),
        _FLAVOR.of(name, own_labels(name), {"topologyName": name, "nodeLabels": levels.node_labels}),
    ]
