"""`--provider lldp-k8s`: the agents' readings, with the neighbours that `agent --lldp` adds to them."""

from contextlib import suppress
from dataclasses import replace

from topolabel.base.errors import InputError
from topolabel.model import finding_codes as codes
from topolabel.model.findings import note
from topolabel.model.label_keys import REPORT
from topolabel.model.readings import Aspect, Reading
from topolabel.providers.lldp import tables
from topolabel.providers.lldp.params import InterfaceParams
from topolabel.providers.request import ProviderRequest
from topolabel.providers.schedulers.cluster_params import ClusterParams
from topolabel.store import agent_report

FOLLOWS_CLUSTER = True


class Params(ClusterParams, InterfaceParams):
    SAFE_IN_A_REQUEST = ("accelerator", "nodeSelector", "interfaces")


label_prefixes = Params.label_prefixes


def read(params: Params, request: ProviderRequest) -> list[Reading]:
    """A silent agent's table still counts, since cables stay where they are."""
    cliques = params.clique_sources()
    found = []
    for node in request.cluster.as_source(cliques).nodes().values():
        with suppress(InputError):  # the reader of the GPUs' part reports it
            if REPORT in node.annotations and (table := agent_report.loads(node.annotations[REPORT], node.name).lldp):
                found.append(params.narrowed(table))
    covers = frozenset({Aspect.NVLINK} if cliques.label else ())
    reading = replace(tables.reading("the agents' LLDP neighbours", found), chosen=params.chosen(request.cluster))
    if found:
        return [replace(reading, covers=covers | reading.covers)]
    message = "No agent has reported LLDP neighbours, so switch labels are left alone. Turn on lldp in the chart."
    return [replace(reading, covers=covers, findings=[note(codes.LLDP_UNREAD, message)])]
