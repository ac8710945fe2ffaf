"""The body that opens an attribution session."""

from dataclasses import replace
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, field_validator, model_validator

from topolabel.base import clock
from topolabel.base.clock import now
from topolabel.base.errors import InputError
from topolabel.base.hostlist import check_host_names
from topolabel.model.evidence import Execution
from topolabel.model.nodes import Node, State
from topolabel.model.snapshot import Snapshot

IGNORED = "Accepted and ignored."
_MAX_NODES = 100_000
_STATES = {"SUCCEEDED": "COMPLETED", "CANCELED": "CANCELLED", "EVICTED": "PREEMPTED"}


def seconds(moment: datetime | None) -> float | None:
    """Callers send the years 1 and 9999 for "no bound"."""
    return moment.timestamp() if moment and 1970 < moment.year < 3000 else None


class Workload(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str
    type: str = Field(description=IGNORED)
    job_start_time: AwareDatetime
    timezone: str
    status: str
    nodes: dict[str, list[int]] = Field(max_length=_MAX_NODES)
    name: str = Field(description=IGNORED)
    username: str
    framework: str = Field(description=IGNORED)
    scheduler: Literal["slurm", "kueue", "kai", "runapi"] | None = Field(default=None, description=IGNORED)
    job_end_time: AwareDatetime | None = None
    interest_start_time: AwareDatetime | None = None
    interest_end_time: AwareDatetime | None = None
    cancelled_by: str | None = None
    failed_node: str | None = None
    node_to_nvl_domain: dict[str, str] | None = None

    @field_validator("timezone")
    @classmethod
    def _a_known_zone(cls, name: str) -> str:
        try:
            clock.zone(name or "UTC")
        except InputError as error:
            raise ValueError(str(error)) from None
        return name

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        ranks = [rank for own in self.nodes.values() for rank in own]
        if len(set(map(len, self.nodes.values()))) > 1 or len(set(ranks)) < len(ranks):
            raise ValueError("rank lists must be equally long, and each rank must appear once")
        check_host_names([*self.nodes, *filter(None, [self.failed_node])])
        if any(host != host.lower() for host in self.nodes):
            raise ValueError("host names must be in lower case")
        for host, domain in (self.node_to_nvl_domain or {}).items():
            if host not in self.nodes or not domain.strip("0- "):
                raise ValueError("node_to_nvl_domain must map allocated nodes to ids that are not blank or all zeros")
        return self

    def _rank_nodes(self) -> tuple[str, ...]:
        hosts = {rank: host for host, ranks in self.nodes.items() for rank in ranks}
        is_whole = hosts.keys() == set(range(len(hosts)))
        return tuple(hosts[rank] for rank in range(len(hosts))) if is_whole else ()

    def execution(self) -> Execution:
        state = _STATES.get(self.status.upper(), self.status.upper())
        if state == "CANCELLED" and self.cancelled_by:
            state += f" by {0 if self.cancelled_by == 'root' else self.cancelled_by}"
        start = seconds(self.job_start_time) or seconds(self.interest_start_time) or 1
        end = seconds(self.job_end_time) or seconds(self.interest_end_time)
        return Execution(
            id=self.id,
            state=state,
            nodes=tuple(self.nodes),
            start=start,
            end=end,
            failed_node=self.failed_node or None,
            rank_nodes=self._rank_nodes(),
            user=self.username or None,
        )

    def topology(self, known: Snapshot | None) -> Snapshot | None:
        """The caller's map is final. The server's own picture adds only the partitions of racks on which they agree."""
        if (domains := self.node_to_nvl_domain) is None:
            return known
        snapshot = (known or Snapshot(taken_at=now(), nodes=())).spelled_as(self.nodes.keys())
        nodes = {node.name: node for node in snapshot.nodes}
        for host in self.nodes:
            domain, node = domains.get(host), nodes.get(host, Node(host))
            if domain != node.domain:
                nodes[host] = Node(
                    name=host,
                    state=State.OK if domain else State.UNKNOWN,
                    domain=domain,
                    partition=domain,
                    switches=node.switches,
                )
        return replace(snapshot, nodes=tuple(nodes.values()))


class LegacyWorkload(Workload):
    """/v1 lists the nodes, and leaves more out."""

    type: Literal["", "slurm", "runai"] = Field(default="", description=IGNORED)
    timezone: str = "UTC"
    name: str = Field(default="", description=IGNORED)
    username: str = ""
    framework: str = Field(default="", description=IGNORED)

    @field_validator("nodes", mode="before")
    @classmethod
    def _from_a_list(cls, nodes: Any) -> Any:
        return {str(node).lower(): [] for node in nodes} if isinstance(nodes, list) else nodes


class Metadata(BaseModel):
    cluster: str
    agent: str
    tenant: str
    ruleset: str


class Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid")

    rule_params: dict[Literal["Collect.NVRXStraggler", "Collect.MegatronStraggler"], dict[str, Any]] | None = None


class Create(BaseModel):
    workload: Workload
    metadata: Metadata = Field(description=IGNORED)
    parameters: Parameters | None = Field(default=None, description=IGNORED)


class LegacyCreate(BaseModel):
    workload: LegacyWorkload
    metadata: dict[str, Any] | None = Field(default=None, description=IGNORED)
