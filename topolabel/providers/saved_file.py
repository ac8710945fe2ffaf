"""What the reader of a saved format is given."""

import re
from functools import cached_property
from typing import Any

from topolabel.base import structured, transcript
from topolabel.base.document import Document

_HEAD = 64 * 1024
_EMPTY_LIST = re.compile(r"\s*+(?:(?>.*\bcurl .*\n\s*)?\[\s*\]\s*+)+")


class SavedFile:
    def __init__(self, document: Document, host: str | None = None) -> None:
        self.document = Document(name=document.name, text=transcript.without_timestamps(document.text))
        self.host = host  # whose output it is, should its text not say
        self.head = self.document.text[:_HEAD]  # enough to tell what it is

    @cached_property
    def values(self) -> list[Any] | None:
        """Each JSON or YAML value in it; None if it is neither."""
        return [[]] if len(self.head) < 1000 and _EMPTY_LIST.fullmatch(self.head) else structured.parse(self.document)

    @property
    def first_object(self) -> dict[str, Any]:
        return self.values[0] if self.values and isinstance(self.values[0], dict) else {}
