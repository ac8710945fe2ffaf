"""KAI Scheduler's Topology."""

from topolabel.generators import objects
from topolabel.generators.contract import Generated, GeneratorRequest
from topolabel.generators.levels import Levels
from topolabel.generators.objects import ObjectKind, own_labels
from topolabel.model.kube_node import KubeObject
from topolabel.model.snapshot import Snapshot

OPTIONS = (objects.NAME_OPTION,)
_TOPOLOGY = ObjectKind(api_version="kai.scheduler/v1alpha1", kind="Topology", plural="topologies", is_immutable=True)
KINDS = (_TOPOLOGY,)


def generate(snapshot: Snapshot, request: GeneratorRequest) -> Generated:
    return objects.as_yaml(build, snapshot, request)


def build(levels: Levels, name: str) -> list[KubeObject]:
    return [_TOPOLOGY.of(name, own_labels(name), {"levels": levels.widest_first()})]
