"""The config file's `worker` section."""

from pydantic import Field, field_validator

from topolabel.base import clock
from topolabel.base.errors import InputError
from topolabel.base.settings import Delay, Pairs, Settings, TextList
from topolabel.model.evidence import GRACE


class WorkerSettings(Settings):
    spool: str = Field(default="/var/spool/topolabel", min_length=1)
    wait: Delay = GRACE
    batch: int = Field(default=200, ge=1, le=1000)
    logs: TextList = ("/var/log/remote",)
    switch_logs: Pairs = Field(default_factory=dict)  # each rack's path
    job_output: bool = True
    timezone: str | None = None
    rules: TextList = ()
    verdicts: str = "/var/log/topolabel"  # empty for no text files
    admin_comment: bool = True
    listen: str | None = None

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        try:
            clock.zone(name)
        except InputError as error:
            raise ValueError(error.cause) from None
        return name
