"""Topograph's values, read and merged as Helm does it."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from topolabel.base import document, yaml_text
from topolabel.base.document import Document
from topolabel.base.errors import InputError

Key = tuple[str, ...]

_HELM_TITLE = re.compile(r"^(USER-SUPPLIED|COMPUTED) VALUES:[ \t]*$", re.M)


def spelled(key: Key) -> str:
    return ".".join(part if re.fullmatch(r"[\w-]+", part, re.ASCII) else json.dumps(part) for part in key)


def is_empty(value: Any) -> bool:
    return value in (None, "", [], {})


def leaves(value: Any, key: Key = ()) -> Iterator[Key]:
    """A list is one leaf, as it is for Helm."""
    if isinstance(value, dict) and value:
        for name, child in value.items():
            yield from leaves(child, (*key, name))
    elif key:
        yield key


def at(tree: Any, key: Key) -> Any:
    for name in key:
        tree = tree.get(name) if isinstance(tree, dict) else None
    return tree


@dataclass(frozen=True, slots=True)
class OldValues:
    tree: dict[str, Any]
    files: Sequence[tuple[Document, dict[str, Any]]]

    def get(self, key: Key | None) -> Any:
        return at(self.tree, key) if key else None

    def first(self, *keys: Key) -> Key | None:
        """The first of these keys that has a value."""
        return next((key for key in keys if not is_empty(self.get(key))), None)

    def children(self, key: Key | None) -> dict[str, Key]:
        """The keys beneath this one that have a value."""
        if not key or is_empty(self.get(key)):
            return {}
        return {name: (*key, name) for name, value in self.typed(key, dict).items() if not is_empty(value)}

    def typed(self, key: Key, kind: type) -> Any:
        if not isinstance(self.get(key), kind):
            words = {dict: "a mapping", list: "a list", str: "text", bool: "true or false", int: "a whole number"}
            raise self.error(key, f"expected {words[kind]}")
        return self.get(key)

    def error(self, key: Key, cause: str) -> InputError:
        file = next(file for file, values in reversed(self.files) if at(values, key) is not None)
        try:
            line = yaml_text.line_of(file.text, key)
        except Exception:  # JSON has escapes that YAML's parser refuses
            line = None
        return InputError(f"{spelled(key)}: {cause}", file.name, line)


def load(paths: Sequence[str]) -> OldValues:
    files = []
    tree: dict[str, Any] = {}
    for path in paths:
        loaded = document.load(path)
        file = Document(name=loaded.name, text=_HELM_TITLE.sub("", loaded.text))
        for values in _documents(file) or [{}]:
            if not isinstance(values, dict):
                raise InputError("expected Helm values, with keys such as `provider:`", file.name, 1)
            plain = _as_json_data(values, file)
            files.append((file, plain))
            tree = _merged(tree, plain)
    return OldValues(tree=tree, files=files)


def _documents(file: Document) -> list[Any]:
    try:
        return [values] if (values := json.loads(file.text)) else []
    except (ValueError, RecursionError):
        pass
    try:
        return yaml_text.load_all(file.text, file.name)
    except InputError as error:  # what the parser quotes could be a secret
        raise InputError(re.sub(r":? (['\"]).{3,}\1", "", error.cause), file.name, error.line) from None


def _as_json_data(value: Any, file: Document, depth: int = 0) -> Any:
    """Helm knows only JSON's types, so its keys and dates are text."""
    if depth > yaml_text.MAX_DEPTH:
        raise InputError(f"it passes the limit of {yaml_text.MAX_DEPTH} levels of nesting", file.name)
    if isinstance(value, dict):
        return {as_text(name): _as_json_data(child, file, depth + 1) for name, child in value.items()}
    if isinstance(value, list):
        return [_as_json_data(item, file, depth + 1) for item in value]
    return value if value is None or isinstance(value, int | float) else as_text(value)


def as_text(value: Any) -> str:
    text = json.dumps(value) if value is None or isinstance(value, bool) else str(value)
    return text.encode(errors="replace").decode()  # half a surrogate pair cannot be written as YAML


def _merged(earlier: Any, later: Any) -> Any:
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    return earlier | {name: _merged(earlier.get(name), value) for name, value in later.items()}
