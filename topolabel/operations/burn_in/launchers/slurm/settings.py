"""The config's `burnIn.slurm`."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from topolabel.base.settings import Settings, TextList


class SlurmLaunchSettings(Settings):
    partition: str | None = Field(default=None, pattern=r"^\S+$")  # by default, one that has the test's nodes
    account: str | None = Field(default=None, pattern=r"^\S+$")
    reservation: str | None = Field(default=None, pattern=r"^\S+$")
    mpi: str | None = Field(default=None, pattern=r"^\S+$")  # by default, pmix if srun has it
    options: TextList = ()  # more for srun
    lend_held_nodes: bool = False

    @field_validator("options")
    @classmethod
    def _begin_with_an_option(cls, options: tuple[str, ...]) -> tuple[str, ...]:
        if options and not options[0].startswith("-"):  # srun would run it in place of the test
            raise ValueError("each is an option of srun, such as --qos=high")
        return options

    @model_validator(mode="after")
    def _one_reservation(self) -> Self:
        if self.lend_held_nodes and self.reservation:
            raise ValueError("lendHeldNodes makes its own reservation, so it cannot go with reservation")
        return self
