"""Reads a large JSON text value by value. Parsed whole, it takes up to 25 times its size, and stops all threads."""

import json
import re
from collections.abc import Iterator
from typing import Any

from topolabel.server.state import RefusalError

LARGEST_VALUE = 8 * 1024**2  # characters
_STEP = 1024**2  # by which the window moves
_DECODER = json.JSONDecoder()
_SIGN = re.compile(r"[ \t\n\r]*+(.?)", re.S)


def too_large(what: str) -> RefusalError:
    return RefusalError(413, f"{what} is over the limit of {LARGEST_VALUE} characters; send it in parts")


class JsonReader:
    """Raises ValueError for what is not JSON, or not of the shape that was asked for."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0
        self._window = text[: LARGEST_VALUE + _STEP]
        self._window_start = 0

    def value(self) -> Any:
        """The next value, whole. Only a text may be of any length."""
        if self._peek() == '"':
            value, self.position = _DECODER.raw_decode(self.text, self.position)
            return value
        if not 0 <= self.position - self._window_start < _STEP:
            self._window_start = self.position
            self._window = self.text[self.position : self.position + LARGEST_VALUE + _STEP]
        start = self.position - self._window_start
        try:
            value, end = _DECODER.raw_decode(self._window, start)
        except json.JSONDecodeError as error:
            is_cut = self._window_start + len(self._window) < len(self.text)
            if is_cut and (error.pos - start > LARGEST_VALUE or error.msg.startswith("Unterminated")):
                raise too_large("one entry") from None
            raise
        if end - start > LARGEST_VALUE:
            raise too_large("one entry")
        self.position = self._window_start + end
        return value

    def items(self) -> Iterator[None]:
        """Stops before each item of a list, which the caller must then read."""
        return self._parts("[", "]")

    def values(self) -> Iterator[Any]:
        return (self.value() for _ in self.items())

    def keys(self) -> Iterator[str]:
        """Stops before each value of an object, which the caller must then read."""
        for _ in self._parts("{", "}"):
            if not isinstance(key := self.value(), str):
                raise ValueError("a key must be a text")
            self._take(":")
            yield key

    def end(self) -> None:
        if self._peek():
            raise ValueError("there is more after the end")

    def _parts(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        is_first = True
        while self._peek() != closing:
            if not is_first:
                self._take(",")
            is_first = False
            yield
        self.position += 1

    def _peek(self) -> str:
        if sign := _SIGN.match(self.text, self.position):
            self.position = sign.start(1)
        return self.text[self.position : self.position + 1]

    def _take(self, sign: str) -> None:
        if self._peek() != sign:
            raise ValueError(f"expected {sign} at character {self.position}")
        self.position += 1


def values_of_list(text: str) -> Iterator[Any]:
    reader = JsonReader(text)
    yield from reader.values()
    reader.end()
