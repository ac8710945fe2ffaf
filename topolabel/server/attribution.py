"""NVIDIA Attribution's API. /v1 and /v2 share their sessions."""

import json
import threading
from contextlib import nullcontext
from functools import partial

from fastapi import APIRouter, Response

from topolabel.base import clock
from topolabel.base.digest import digest
from topolabel.base.errors import TopolabelError
from topolabel.collectors.logs.gatherer import Gatherer, Stream
from topolabel.collectors.logs.matcher import Matcher
from topolabel.collectors.metrics import series as metrics
from topolabel.model.evidence import ConnectorReport
from topolabel.model.verdict import Verdict
from topolabel.operations import attribute, link_evidence
from topolabel.operations.live_evidence import LiveEvidence, Task
from topolabel.operations.sources import history_of
from topolabel.server import responses
from topolabel.server.bodies import ObservationRoute
from topolabel.server.observations import Ingest, Observation
from topolabel.server.sessions import Sessions, StoredObservation, StoredSession
from topolabel.server.state import ServerState, as_json
from topolabel.server.workloads import Create, LegacyCreate
from topolabel.store.verdicts import VerdictStore

_KINDS = {"applog": "applog", "syslog": "syslog", "network_syslog": "switch_log"}
_LARGE_SESSION = 16 * 1024**2  # bytes; the verdict of such a one can take hundreds of megabytes


def _replay(
    sessions: Sessions, session: str, stored: list[StoredObservation], gatherer: Gatherer, stream: Stream
) -> None:
    samples: dict[str, metrics.Series] = {}
    points: dict[str, list[tuple[float, float]]] = {}
    for observation in stored:
        stream.name = f"observation {observation.id}"
        stream.domain, entries = sessions.entries(session, observation.id)
        stream.is_job_output, stream.log = observation.source == "applog", gatherer.new_log()
        for position, entry in enumerate(entries):
            if entry.value is None:
                gatherer.take_stamped(entry.text, entry.host, entry.time, stream, position)
            else:
                key = json.dumps([entry.text, entry.host, entry.labels], sort_keys=True)
                samples.setdefault(
                    key, metrics.Series(name=entry.text, host=entry.host or "", labels=entry.labels or {}, samples=())
                )
                points.setdefault(key, []).append((entry.time or 0, entry.value))
    metrics.take((series._replace(samples=sorted(points[key])) for key, series in samples.items()), gatherer, stream)


def _verdict(server: ServerState, sessions: Sessions, session: StoredSession) -> Verdict:
    workload = session.workload
    execution, config = workload.execution(), server.config
    current, reports = None, []
    try:
        current = server.snapshot()
    except TopolabelError as error:
        reports.append(ConnectorReport(connector="topology", source="topology", status="error", reason=str(error)))
    history = history_of(server.sources)
    ((known, said, _),) = attribute.group_by_topology([execution], history, current)
    by_kind: dict[str, list[StoredObservation]] = {}
    for observation in session.observations:
        kind = (
            "metrics" if observation.source.endswith("_metrics") else _KINDS.get(observation.source, observation.source)
        )
        by_kind.setdefault(kind, []).append(observation)
    posted = [
        Task(
            connector="observations",
            source=kind,
            location="the session",
            collect=partial(_replay, sessions, session.id, own),
        )
        for kind, own in by_kind.items()
    ]
    live = LiveEvidence(params=config.collector_params(), more=posted)
    sources = attribute.EvidenceRequest(
        timezone=clock.zone(workload.timezone or "UTC"),
        reports=reports + said,
        live=live,
        later_link_faults=link_evidence.later_faults([execution], history, current),
    )
    return attribute.attribute([execution], workload.topology(known), sources, server.catalog, ledger=server.ledger)[0]


def routers(server: ServerState) -> dict[str, APIRouter]:
    sessions, matcher = Sessions(server.database, server.config.server), Matcher(server.catalog)
    v1, v2 = APIRouter(tags=["Attribution /v1"]), APIRouter(tags=["Attribution"])
    one_large_verdict = threading.Lock()

    def judge(att_id: str) -> tuple[Verdict, list[int]]:
        session = sessions.read(att_id)
        is_large = sum(each.size for each in session.observations) > _LARGE_SESSION
        with one_large_verdict if is_large else nullcontext():
            return _verdict(server, sessions, session), [each.id for each in session.observations]

    def create(body: Create | LegacyCreate, model_type: str) -> Response:
        session = digest(repr(body), 32)
        sessions.create(session, body.workload)
        return as_json({"attributor_id": session, "model_type": model_type}, 201)

    @v2.post("/attributor", status_code=201)
    def create_session(body: Create) -> Response:
        """Opens a session for one job, and answers with its `attributor_id`."""
        return create(body, "NewResponseV2")

    @v1.post("/attributor", status_code=201)
    def create_legacy_session(body: LegacyCreate) -> Response:
        return create(body, "NewResponse")

    @v2.get("/attributor/{att_id}/attribution")
    def get_verdict(att_id: str, include_decision_graph: bool = False) -> Response:
        """The `verdict` and its `symptoms`, on the evidence so far. The field `topolabel` holds it whole."""
        return as_json(responses.v2(*judge(att_id), include_decision_graph))

    @v1.get("/attributor/{att_id}/attribution")
    def get_legacy_verdict(att_id: str) -> Response:
        return as_json(responses.v1(*judge(att_id)))

    def observe(att_id: str, body: Observation) -> Response:
        """Adds evidence. It answers with the `observation_id`, and under `ingest` what was accepted and dropped."""
        ingest = Ingest(body, matcher)
        number = sessions.add(att_id, body, ingest)
        counts = {"accepted": ingest.accepted, "dropped": ingest.dropped}
        return as_json({"observation_id": number, "ingest": counts, "model_type": "ObservationResponseV2"}, 201)

    def delete(att_id: str) -> Response:
        sessions.delete(att_id)
        return Response(status_code=204)

    def list_offenders() -> Response:
        """The parts and drivers that keep appearing in stored verdicts."""
        return as_json([offender._asdict() for offender in VerdictStore(server.database).offenders()])

    for routes in (v1, v2):
        routes.add_api_route(
            "/attributor/{att_id}/observation",
            observe,
            methods=["POST"],
            status_code=201,
            route_class_override=ObservationRoute,
        )
        routes.delete("/attributor/{att_id}", status_code=204)(delete)
    v2.get("/offenders")(list_offenders)
    return {"/v1": v1, "/v2": v2, "/latest": v2}
