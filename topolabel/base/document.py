"""A saved file as clean text, however it was saved."""

import contextlib
import io
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import webencodings
from xopen import xopen

from topolabel.base.errors import InputError

MAX_BYTES = 2 * 1024**3
MAX_COMPRESSION_RATIO = 500  # nvidia-smi's output from a whole cluster reaches about 200 with gzip
_EXEMPT_FROM_RATIO = 256 * 1024**2  # xz and zstd pack small, repetitive files far better than that
_LARGEST_READ = 256 * 1024
_TOO_LARGE = f"larger than the limit of {MAX_BYTES >> 30} GiB"

TERMINAL_CODES = r"\x1b(?:\[[0-9;?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-B]|[=>])"


@dataclass(frozen=True, slots=True)
class Document:
    name: str
    text: str

    def line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def error(self, cause: str, offset: int | None = None) -> InputError:
        return InputError(cause, self.name, None if offset is None else self.line_at(offset))


def load(path: str) -> Document:
    """Reads a file, or standard input for `-`."""
    name = "standard input" if path == "-" else path
    try:
        if path != "-" and Path(path).stat().st_size > MAX_BYTES:
            raise InputError(_TOO_LARGE, name)
        with contextlib.nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as stream:
            data = read_all(stream, name)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read it: {getattr(error, 'strerror', None) or error}", name) from None
    return Document(name=name, text=decode(data))


def read_all(stream: BinaryIO, name: str) -> bytes:
    collected = io.BytesIO()
    for chunk in decompressed(stream, name):
        collected.write(chunk)
        if collected.tell() > MAX_BYTES:
            raise InputError(_TOO_LARGE, name)
    return collected.getvalue()


def decompressed(stream: BinaryIO, name: str) -> Iterator[bytes]:
    """The content of a plain, gzip, bzip2, xz or zstd stream. A damaged one yields its good part before it raises."""
    counter = _CountingReader(stream)
    produced = 0
    try:
        with xopen(io.BufferedReader(counter), "rb", threads=0) as content:
            # The read that meets the damage is lost whole, so each is a small share of what came before it.
            while piece := content.read1(min(_LARGEST_READ, 256 + produced // 64)):  # type: ignore[attr-defined]
                produced += len(piece)
                if produced > max(_EXEMPT_FROM_RATIO, MAX_COMPRESSION_RATIO * counter.count):
                    break
                yield piece
    except MemoryError:
        raise
    except Exception as error:  # each decompressor has errors of its own
        cause = getattr(error, "strerror", None) or f"the compressed data is cut short or damaged ({error})"
        raise InputError(f"cannot read it: {cause}", name) from None
    if piece:
        raise InputError(
            f"it unzips to over {MAX_COMPRESSION_RATIO} times its size; if it is genuine, unzip it first", name
        )


class _CountingReader(io.RawIOBase):
    """Counts what a decompressor has consumed, even from a pipe, so that a bomb is refused near its start."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self.stream.readinto(buffer)  # type: ignore[attr-defined]
        self.count += size
        return size


def decode(data: bytes) -> str:
    text, _ = webencodings.decode(data, "utf-8")
    return without_terminal_marks(text)


def without_terminal_marks(text: str) -> str:
    """Drops what terminals, editors and web pages add to text, and makes every line end a newline."""
    if "\0" in text:
        text = text.replace("\0", "")
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if "\x1b" in text:
        text = re.sub(TERMINAL_CODES, "", text)
    if not text.isascii():
        text = text.replace("\ufeff", "").replace("\u200b", "").replace("\xa0", " ")
    return text
