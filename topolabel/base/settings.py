"""The base of every provider's and output's parameters: camelCase keys, and no unknown ones."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from topolabel.base import duration
from topolabel.base.errors import InputError


def _items(value: Any) -> Any:
    return [item.strip() for item in str(value).split(",") if item.strip()] if isinstance(value, str | int) else value


def _pairs(value: Any) -> Any:
    """A map, or `key=value,key=value`. YAML's `true` is the label value "true"."""
    if isinstance(value, str):
        return dict(item.split("=", 1) for item in _items(value)) if all("=" in i for i in _items(value)) else value
    if isinstance(value, dict):
        return {key: str(own).lower() if isinstance(own, bool) else own for key, own in value.items()}
    return value


Pairs = Annotated[dict[str, str], BeforeValidator(_pairs)]
CommaList = Annotated[tuple[str, ...], BeforeValidator(_items)]
TextList = Annotated[tuple[str, ...], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]
Delay = Annotated[float, BeforeValidator(lambda value: duration.seconds(str(value)))]
Duration = Annotated[Delay, Field(gt=0)]


class Settings(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True
    )
    # The keys that a request to the service may set. None of them may name a host, a file or words to run.
    SAFE_IN_A_REQUEST: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def of(cls, values: Mapping[str, Any], owner: str) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(f"{owner}: {cls.explain(error)}") from None

    @classmethod
    def explain(cls, error: ValidationError) -> str:
        """Never quotes the value, which may be a secret given in the wrong place."""
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            known = f"; it takes {', '.join(cls.keys())}" if len(first["loc"]) == 1 else ""
            return f"unknown or unsupported parameter {key!r}{known}"
        return f"{key}: {first['msg'].removeprefix('Value error, ')}".removeprefix(": ")
