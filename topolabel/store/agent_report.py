"""What an agent publishes on its node. It holds no time, so an unchanged node is never written to."""

import json
from typing import NamedTuple

from topolabel.base.errors import InputError
from topolabel.model.neighbours import NeighbourTable
from topolabel.model.nodes import Node
from topolabel.store import migrations, records, snapshot

MIGRATIONS: list[migrations.Step] = []


class AgentReport(NamedTuple):
    pod: str  # namespace/name/uid
    node: Node
    adapters: tuple[str, ...]  # InfiniBand node GUIDs
    lldp: NeighbourTable | None = None


def dumps(report: AgentReport) -> str:
    node = {key: value for key, value in records.to_data(report.node).items() if value}
    data = {
        "format": migrations.current_format(MIGRATIONS),
        "pod": report.pod,
        "node": node,
        "adapters": report.adapters,
    }
    if report.lldp:
        data["lldp"] = {
            "neighbours": list(map(records.to_data, report.lldp.neighbours)),
            "problem": report.lldp.problem,
        }
    return json.dumps(data, separators=(",", ":"))


def loads(text: str, node_name: str) -> AgentReport:
    source = f"the agent's reading on {node_name}"
    try:
        data = migrations.upgraded(json.loads(text), MIGRATIONS, "reading", source)
        (said,) = snapshot.nodes_from_data([data["node"]], source)
        pod, adapters = str(data["pod"]), tuple(map(str, data.get("adapters", ())))
        lldp = _table_of(data["lldp"], node_name) if "lldp" in data else None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError("it is damaged", source) from None
    # An agent may write only its own node, so it is not believed about who that node is or where it stands.
    node = said._replace(
        name=node_name, reservation=None, switches=(), cloud_domain=None, instance_id=None, address=None
    )
    return AgentReport(pod=pod, node=node, adapters=adapters, lldp=lldp)


def _table_of(data: dict[str, object], node_name: str) -> NeighbourTable:
    """An agent cannot pass for a switch, or speak for another node."""
    own = {"owner": node_name, "is_of_a_host": True, "is_chosen": False}
    return records.from_data(NeighbourTable, [data | own])[0]
