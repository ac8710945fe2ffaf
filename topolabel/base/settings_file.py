"""A YAML file of settings."""

from typing import Any

from pydantic import ValidationError

from topolabel.base import document, yaml_text
from topolabel.base.errors import InputError
from topolabel.base.settings import Settings


def read(kind: type[Settings], path: str, example_key: str) -> dict[str, Any]:
    """The keys that have a value, once they are known to be valid."""
    text = document.load(path).text
    values: Any = next(iter(yaml_text.load_all(text, path)), {})
    if not isinstance(values, dict):
        raise InputError(f"expected keys such as `{example_key}:`", path, 1)
    given = {key: value for key, value in values.items() if value is not None}
    try:
        kind.model_validate(given)
    except ValidationError as error:
        raise InputError(kind.explain(error), path, yaml_text.line_of(text, error.errors()[0]["loc"])) from None
    return given
