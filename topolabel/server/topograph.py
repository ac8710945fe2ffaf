"""Topograph's API. Its bodies are plain text, and its work is done in the background."""

import json
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import lru_cache
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from pydantic import Field, ValidationError, field_validator
from starlette.concurrency import run_in_threadpool

from topolabel.base.digest import digest
from topolabel.base.errors import InputError, SourceError, TopolabelError
from topolabel.base.hostlist import check_host_names
from topolabel.base.logs import log
from topolabel.base.settings import Settings
from topolabel.generators.registry import ENGINES
from topolabel.model.nodes import Node
from topolabel.model.readings import Reading, Trust
from topolabel.operations.config import Config, EngineParams, ServerSettings
from topolabel.operations.ledger import Ledger
from topolabel.operations.logging_observer import LoggingObserver
from topolabel.operations.reconcile import PassOptions, reconcile
from topolabel.operations.sources import Reader, Sources
from topolabel.operations.stand_ins import StandIns
from topolabel.operations.targets.engines import for_a_request
from topolabel.providers import live
from topolabel.server.generate_queue import Answer, GenerateQueue
from topolabel.server.state import RefusalError, ServerState, as_json

_REMEMBERED_REQUESTS = 8
_STATUSES = {InputError: 400, SourceError: 502}  # a write that failed or was stopped is 409


class Part(Settings):
    name: str | None = None
    params: dict[str, Any] | None = None


class ProviderPart(Part):
    creds: dict[str, str] | None = None


class Region(Settings):
    region: str | None = None
    instances: dict[str, str] = Field(default_factory=dict)

    @field_validator("instances")
    @classmethod
    def _host_names(cls, instances: dict[str, str]) -> dict[str, str]:
        check_host_names(instances.values())
        return instances


class GenerateRequest(Settings):
    provider: ProviderPart | None = None
    engine: Part | None = None
    nodes: list[Region] | None = None


def _uid(request: GenerateRequest, server: ServerState) -> str:
    """A hash of the names and parameters after the config's defaults, as Topograph's is.

    Credentials and nodes are not in it.
    """
    sources = _sources(request, server.sources)
    engine, params = _engine(request, server.config)
    parts = [list(sources.providers), sources.params, engine, params.model_dump(mode="json")]
    return digest(json.dumps(parts, sort_keys=True, default=str), 16)


def _parse(body: bytes) -> GenerateRequest:
    try:
        return GenerateRequest.model_validate_json(body.strip() or b"{}")
    except ValidationError as error:
        raise RefusalError(400, GenerateRequest.explain(error)) from None


def _sources(request: GenerateRequest, own: Sources) -> Sources:
    provider = request.provider or ProviderPart()
    sources = own
    if provider.name and [provider.name] != list(own.providers):
        sources = replace(own, files=(), providers=[provider.name], params={}, credentials_path=None)
    return replace(sources, params={**sources.params, **(provider.params or {})}, credentials=provider.creds)


def _reader(request: GenerateRequest, server: ServerState, stand_ins_of: Callable[[str], StandIns]) -> Reader:
    own, params = server.sources, (request.provider or ProviderPart()).params or {}
    sources = _with_nodes(_sources(request, own), request)
    # Jobs are judged on the history later, so it must not hold a part of the cluster, or another one.
    if sources.given or (own and (list(sources.providers), sources.params) != (list(own.providers), own.params)):
        sources = replace(sources, history=None)
    reader = Reader(sources, stand_ins_of(digest(request.model_dump_json(exclude={"engine"}), 32)))
    for key in sorted({key for bound in reader.providers for key in bound.unsafe_keys}.intersection(params)):
        if params[key] != own.params.get(key) and not _is_allowed(key, params[key], server.config.server):
            raise RefusalError(403, f"the server's config does not allow a request to set {key}; see allowParams")
    return reader


def _is_allowed(key: str, value: object, settings: ServerSettings) -> bool:
    name = key.rpartition(".")[2]
    return name in settings.allow_params or (name == "url" and value in settings.allow_urls)


def _with_nodes(sources: Sources, request: GenerateRequest) -> Sources:
    regions = request.nodes or []
    nodes = [Node(name, instance_id=instance) for region in regions for instance, name in region.instances.items()]
    if not nodes:
        return sources
    params = dict(sources.params)
    region_names = [region.region for region in regions if region.region]
    if region_names and any(live.takes(name, "region") for name in sources.providers):
        params.setdefault("region", region_names)
    return replace(
        sources,
        params=params,
        given=[Reading(source="the request", trust=Trust.MAP, nodes=nodes, from_scheduler=True)],
        merging=replace(sources.merging, nodes=sorted({node.name for node in nodes})),
    )


def _engine(request: GenerateRequest, config: Config) -> tuple[str, EngineParams]:
    engine = request.engine or Part()
    name = engine.name or next(iter(config.engine), None)
    if name not in ENGINES:
        raise RefusalError(400, f"{f'unsupported engine {name!r}' if name else 'no engine'}; give {', '.join(ENGINES)}")
    has_defaults = not config.engine or name in config.engine
    defaults = config.engine_params.model_dump(by_alias=True, exclude_unset=True) if has_defaults else {}
    try:
        return name, EngineParams.of({"plugin": "topology/tree"} | defaults | (engine.params or {}), f"engine {name}")
    except InputError as error:
        raise RefusalError(400, str(error)) from None


def _check(engine: str, params: EngineParams, config: Config) -> None:
    own = config.engine_params
    allowed_paths = (None, own.topology_config_path, *config.server.allow_paths)
    if engine in ("slurm", "graph") and params.topology_config_path not in allowed_paths:
        raise RefusalError(403, "the server's config does not allow this topologyConfigPath; see allowPaths")
    if params.reconfigure and not (own.reconfigure or config.server.allow_reconfigure):
        raise RefusalError(403, "the server's config does not allow reconfigure; see allowReconfigure")
    params.slurm_options("topology.conf").check()


def _generate(reader: Reader, engine: str, params: EngineParams, ledger: Ledger) -> Answer:
    observer = LoggingObserver()
    try:
        targets = for_a_request(engine, params, nodes_are_chosen=reader.sources.merging.nodes is not None)
        done = reconcile(reader, targets, observer, PassOptions(keep_going=True, tell=ledger.tell))
        written = done.written[-1]
        # Text is of use to the caller even if it rests on an earlier reading, and the findings say that it does.
        if not written.text and (shortfall := done.shortfall()):
            raise shortfall
    except TopolabelError as error:
        log.error("a generate request failed: %s", error)
        status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 409)
        return Answer(status=status, text=f"{error}\n", findings=observer.findings)
    except Exception:
        log.exception("a generate request failed")
        return Answer(status=500, text="internal error; see the server's log\n")
    return Answer(status=200, text=written.text or f"{written.receipt}\n", findings=observer.findings)


def router(server: ServerState) -> APIRouter:
    routes = APIRouter(tags=["Topograph"], default_response_class=PlainTextResponse)
    jobs = GenerateQueue(server.config.request_aggregation_delay or 0)
    # Only a request for the same nodes, with the same credentials, is given an earlier one's readings.
    stand_ins_of = lru_cache(_REMEMBERED_REQUESTS)(lambda key: StandIns(history=None))
    schema = {"$ref": "#/components/schemas/GenerateRequest"}
    documented = {"requestBody": {"content": {"application/json": {"schema": schema}}}}

    def submit(body: bytes) -> str:
        asked = _parse(body)
        uid, (engine, params) = _uid(asked, server), _engine(asked, server.config)
        try:
            _check(engine, params, server.config)
            reader = _reader(asked, server, stand_ins_of)
        except InputError as error:
            raise RefusalError(400, str(error)) from None
        jobs.submit(uid, lambda: _generate(reader, engine, params, server.ledger))
        return uid

    @routes.post("/v1/generate", status_code=202, openapi_extra=documented)
    async def generate(request: Request) -> str:
        """Starts the work, and answers with its uid."""
        return await run_in_threadpool(submit, await request.body())

    @routes.get("/v1/topology")
    def topology(uid: str = "") -> Response:
        """The result for the uid that generate gave, which must be sent."""
        if not uid:
            raise RefusalError(400, "must specify request uid")
        return jobs.answer(uid).response()

    @routes.get("/v1/findings", response_class=JSONResponse)
    def findings(uid: str = "") -> Response:
        """What that request found, with the status that /v1/topology gives."""
        answer = jobs.answer(uid)
        return as_json([asdict(finding) for finding in answer.findings], answer.status)

    @routes.post("/v1/lookup", openapi_extra=documented)
    async def lookup(request: Request) -> Response:
        """The result for generate's body. It starts nothing."""
        asked = await run_in_threadpool(_parse, await request.body())
        return jobs.answer(await run_in_threadpool(_uid, asked, server)).response()

    return routes
