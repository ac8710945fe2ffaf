"""The config file and `--engine-param`. Topograph's keys mean the same here."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field, create_model, field_validator

from topolabel.base import settings_file
from topolabel.base.settings import CommaList, Delay, Duration, Pairs, Settings, TextList
from topolabel.collectors.contract import CollectorParams
from topolabel.collectors.query_settings import WorkloadLogs
from topolabel.collectors.registry import collectors
from topolabel.generators.labels.params import LabelParams
from topolabel.generators.object_params import ObjectParams
from topolabel.generators.registry import ENGINES
from topolabel.generators.slinky.params import SlinkyParams
from topolabel.operations.burn_in.settings import BurnInSettings
from topolabel.operations.webhook import WebhookSettings
from topolabel.operations.worker.settings import WorkerSettings


class EngineParams(SlinkyParams, LabelParams, ObjectParams):
    """Each output owns its keys. They stand side by side, as Topograph has them."""


class Http(Settings):
    port: int = Field(default=49021, ge=1, le=65535)
    ssl: bool = False


class Tls(Settings):
    cert: str | None = None
    key: str | None = None
    ca_cert: str | None = Field(default=None, alias="ca_cert")  # Topograph demands it, though only clients need it


class QuarantineSettings(Settings):
    enabled: bool = False
    max_nodes: int | None = Field(default=None, ge=0)
    settle: Delay = 600


class VerdictSettings(Settings):
    """For `serve`: a verdict for each workload that fails in Kubernetes."""

    enabled: bool = False
    namespaces: CommaList = ()
    wait: Delay = 30
    catch_up: Duration = 86400
    discovery_interval: Duration = 30
    workload_logs: WorkloadLogs = Field(default_factory=WorkloadLogs)


class ServerSettings(Settings):
    allow_paths: TextList = ()
    allow_urls: TextList = ()
    allow_params: TextList = ()
    allow_reconfigure: bool = False
    max_body_bytes: int = 64 * 1024**2
    max_requests_per_second: int = 2000
    max_verdicts: int = Field(default=4, ge=1, le=24)  # with the other lanes, fewer than the server's 40 threads
    max_waiting: int = Field(default=100, ge=0)
    max_wait: Duration = 60
    max_sessions: int = 10_000
    max_observations: int = 20_000
    max_session_bytes: int = 256 * 1024**2
    session_life: Duration = 86400


_COLLECTOR_SECTIONS: dict[str, Any] = {
    name: (module.Params, Field(default_factory=module.Params)) for name, module in collectors().items()
}
_WithCollectorSections: Any = create_model("_WithCollectorSections", __base__=Settings, **_COLLECTOR_SECTIONS)


class Config(_WithCollectorSections, Settings):  # type: ignore[misc]
    files: TextList = Field(default=(), alias="from")
    provider: CommaList = ()
    provider_params: dict[str, Any] = Field(default_factory=dict)
    credentials_path: str | None = None
    engine: CommaList = ()
    engine_params: EngineParams = Field(default_factory=EngineParams)
    nodes: TextList = ()
    repair_clique: TextList = ()
    ib_switches: TextList = ()
    ib_exclude_switches: TextList = ()
    ib_adapters: TextList = ()
    guid_map: TextList = ()
    rack_names: TextList = ()
    rack_pattern: TextList = ()
    history: TextList = ()
    history_keep: TextList = ()
    request_aggregation_delay: Delay | None = None
    page_size: int | None = Field(default=None, ge=1)
    db: str | None = None
    quarantine: QuarantineSettings = Field(default_factory=QuarantineSettings)
    burn_in: BurnInSettings = Field(default_factory=BurnInSettings)
    verdicts: VerdictSettings = Field(default_factory=VerdictSettings)
    webhook: WebhookSettings = Field(default_factory=WebhookSettings)
    worker: WorkerSettings = Field(default_factory=WorkerSettings)
    env: Pairs = Field(default_factory=dict, repr=False)
    http: Http = Field(default_factory=Http)
    ssl: Tls = Field(default_factory=Tls)
    server: ServerSettings = Field(default_factory=ServerSettings)

    @field_validator("engine")
    @classmethod
    def _known_engines(cls, engines: tuple[str, ...]) -> tuple[str, ...]:
        if not set(engines) <= set(ENGINES):
            raise ValueError(f"give one or more of {', '.join(ENGINES)}")
        return engines

    @field_validator("env")
    @classmethod
    def _legal_variables(cls, env: dict[str, str]) -> dict[str, str]:
        if any(not name or "=" in name or "\0" in name + value for name, value in env.items()):
            raise ValueError("a name is empty, or holds a character that the environment cannot")
        return env

    def export_env(self) -> None:
        """As in Topograph, PATH is added to the end of the one there is."""
        for name, value in self.env.items():
            os.environ[name] = f"{os.environ[name]}:{value}" if name == "PATH" and name in os.environ else value

    def collector_params(self) -> dict[str, CollectorParams]:
        return {name: getattr(self, name) for name in _COLLECTOR_SECTIONS}

    def source_options(self) -> dict[str, Sequence[str]]:
        return {
            "--from": self.files,
            "--provider": self.provider,
            "--nodes": self.nodes,
            "--repair-clique": self.repair_clique,
            "--ib-switches": self.ib_switches,
            "--ib-exclude-switches": self.ib_exclude_switches,
            "--ib-adapters": self.ib_adapters,
            "--guid-map": self.guid_map,
            "--rack-names": self.rack_names,
            "--rack-pattern": self.rack_pattern,
            "--history": self.history,
            "--history-keep": self.history_keep,
        }

    def params_for(self, providers: Sequence[str]) -> dict[str, Any]:
        """None of them, if the command line has replaced the providers they were written for."""
        return dict(self.provider_params) if not self.provider or set(self.provider) & set(providers) else {}


def load(paths: Sequence[str], engine_params: Mapping[str, Any]) -> Config:
    """Later files override earlier ones key by key, and `engine_params` override them all."""
    values: dict[str, Any] = {}
    for path in paths:
        for key, value in settings_file.read(Config, path, "provider").items():
            values[key] = values[key] | value if isinstance(values.get(key), dict) else value
    values["engineParams"] = values.get("engineParams", {}) | dict(engine_params)
    EngineParams.of(values["engineParams"], "--engine-param")
    return Config.of(values, "--config")
