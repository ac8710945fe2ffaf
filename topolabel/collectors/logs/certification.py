"""The nodes that an NVCRE Certification failed."""

import base64
import io
import json
from collections.abc import Callable, Iterator

from pydantic import model_validator

from topolabel.base import clock, document
from topolabel.base.errors import SourceError
from topolabel.base.option import Option
from topolabel.base.settings import TextList
from topolabel.collectors.contract import CollectorParams, CollectorRequest
from topolabel.collectors.logs.prefix import LogLine
from topolabel.model.evidence import EvidenceSource
from topolabel.model.kube_node import KubeObject

_RECENT = 86400  # seconds; a node that failed longer ago may have been repaired since


SOURCE = EvidenceSource.CERTIFICATION
CONNECTOR = "nvcre"
OPTION = Option(
    name="certification", metavar="NAMESPACE/NAME", help="Take the results of this NVCRE Certification.", repeats=True
)


class Params(CollectorParams):
    MAIN_KEY = "names"

    names: TextList = ()

    @model_validator(mode="before")
    @classmethod
    def _from_a_list(cls, section: object) -> object:
        return section if isinstance(section, dict) else {"names": section}


def collect(params: Params, request: CollectorRequest) -> None:
    """A burn-in never runs during the job, so its results are undated, and the rules make only leads of them."""
    from topolabel.clients import kubernetes  # slow to import

    name, client = request.location, kubernetes.Kubernetes()
    namespace, _, own = name.rpartition("/")
    url = kubernetes.namespaced(namespace or "default", "certifications", "/apis/nvcre.nvidia.com/v1alpha1")
    if not (found := client.get(kubernetes.path(url, own))):
        raise SourceError(f"there is no Certification {name}")
    status = found.get("status") or {}
    stamps = [condition["lastTransitionTime"] for condition in status.get("conditions") or ()]
    when = max(stamps, default=found["metadata"]["creationTimestamp"])
    tense = (
        "failed it" if request.start - _RECENT <= clock.parse(when, None) <= request.end + _RECENT else "once failed it"
    )
    config_maps = kubernetes.namespaced(namespace or "default", "configmaps")
    failed = _failed_nodes(lambda name: client.call("GET", kubernetes.path(config_maps, name)), status)
    for number, node in enumerate(failed, 1):
        text = f"NVCRE {tense} ({node['reason']}) at {when}: {node.get('message', '')}"
        request.gatherer.take(LogLine(text=text, hosts=(node["name"],), logs_host=True), request.stream, number)


def _failed_nodes(config_map: Callable[[str], KubeObject], status: KubeObject) -> Iterator[KubeObject]:
    for category in [status, *(status.get("categoryStatuses") or ())]:
        yield from category.get("failedNodes") or ()
        if reference := category.get("failedNodesRef"):
            name = reference["name"] if isinstance(reference, dict) else reference
            stored = config_map(name)
            packed = base64.b64decode(stored["binaryData"]["failed-nodes.json.gz"])
            yield from json.loads(document.read_all(io.BytesIO(packed), f"ConfigMap {name}"))
