"""JSON with a title above it or a prompt below it."""

import json
import re
from typing import Any

from topolabel.document import Document
from topolabel.errors import InputError

_JSON_START = re.compile(r'^[ \t]*(?=\{\s*["}]|\[\s*\{)', re.MULTILINE)
_TITLE_WITHIN = 4096


def json_start(document: Document) -> int | None:
    match = _JSON_START.search(document.text, 0, _TITLE_WITHIN)
    return match.end() if match else None


def parse_json(document: Document, start: int) -> list[Any]:
    """Each value in the file: tools that page print one after another."""
    values = []
    position: int | None = start
    while position is not None:
        try:
            value, end = json.JSONDecoder().raw_decode(document.text, position)
        except json.JSONDecodeError as error:
            cut = error.pos >= len(document.text.rstrip()) or error.msg.startswith("Unterminated")
            cause = "the JSON is cut short" if cut else f"bad JSON: {error.msg}"
            raise InputError(cause, document.name, error.lineno) from None
        except (RecursionError, ValueError):
            raise document.error("the JSON is nested too deeply, or holds an absurd number", position) from None
        values.append(value)
        following = _JSON_START.search(document.text, end)
        position = following.end() if following else None
    return values
