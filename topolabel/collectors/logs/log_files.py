"""The logs at a path, however they are kept."""

import io
import os
import stat
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import IO, BinaryIO, NoReturn, cast

from topolabel.base import document
from topolabel.base.errors import InputError
from topolabel.collectors.logs import archives, binary_forms, chunks, record_forms
from topolabel.collectors.logs.archives import Allowance, Peekable

_HEAD = 4096
_DEEPEST_ARCHIVE = 2  # an archive in an archive

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass(frozen=True, slots=True)
class LogFile:
    """Read it before asking for the next one, since an archive is streamed. Each function raises `InputError`.

    Of a pipe or a member of an archive, `content` or `chunks` can be had once; `head` before that costs nothing.
    """

    name: str  # for `name:line`: the path as it was given, or as it lies under the given folder or archive
    path: PurePath  # whole, for telling its host
    head: Callable[[], bytes]  # its first bytes, decompressed
    content: Callable[[], bytes]  # all of it, decompressed; for what is not a log
    chunks: Callable[[], Iterator[bytes]]  # whole lines in UTF-8, one record to a line


def log_files(path: str, open_it: Opener | None = None) -> Iterator[LogFile]:
    """At least one. What cannot be read is given too, as a file whose functions raise the cause.

    With `open_it`, only what that opens is read, and the path is just its name.
    """
    root = Path("/dev/stdin" if path == "-" else path).absolute()
    if open_it:
        yield from _in_pipe(open_it, path, root)
    elif path == "-":
        yield from _in_pipe(lambda: nullcontext(sys.stdin.buffer), path, root)
    elif os.path.isdir(root):  # noqa: PTH112 (Path.is_dir raises where a parent cannot be searched)
        yield from _at_least_one(_in_folder(root), path, root, "the folder holds no files")
    elif os.path.isfile(root):  # noqa: PTH113
        yield from _in_file(root, path)
    else:
        yield from _in_pipe(lambda: root.open("rb"), path, root)


def _at_least_one(files: Iterator[LogFile], name: str, path: PurePath, cause: str) -> Iterator[LogFile]:
    file = None
    try:
        for file in files:
            yield file
    except (InputError, OSError) as error:
        yield _unreadable(name, path, _cause(error))
    else:
        if file is None:
            yield _unreadable(name, path, cause)


def _in_folder(root: Path) -> Iterator[LogFile]:
    real_root = root.resolve()
    linked: set[Path] = set()
    waiting = sorted(root.iterdir(), reverse=True)
    while waiting:
        path = waiting.pop()
        name = str(path.relative_to(root))
        if _is_clutter(path):
            continue
        try:
            mode = path.stat().st_mode
            if stat.S_ISREG(mode):
                yield from _in_file(path, name)
            elif not stat.S_ISDIR(mode):  # opening a pipe could wait for ever
                yield _unreadable(name, path, "it is a pipe, a socket or a device; name it itself to have it read")
            elif not path.is_symlink() or _leads_somewhere_new(path.resolve(), real_root, linked):
                waiting += sorted(path.iterdir(), reverse=True)
        except FileNotFoundError:
            yield _unreadable(name, path, "it is a link to nothing, or has just been removed")
        except OSError as error:
            yield _unreadable(name, path, _cause(error))


def _leads_somewhere_new(target: Path, root: Path, linked: set[Path]) -> bool:
    is_new = not (target in linked or target.is_relative_to(root) or root.is_relative_to(target))
    linked.add(target)
    return is_new


def _is_clutter(path: PurePath) -> bool:
    """What macOS leaves in folders and archives."""
    return path.name.startswith("._") or path.name == ".DS_Store"


def _in_file(file: Path, name: str) -> Iterator[LogFile]:
    def opened() -> Peekable:
        return Peekable(_decompressed(lambda: file.open("rb"), name))

    def files() -> Iterator[LogFile]:
        head = opened().peek(_HEAD)
        size = file.stat().st_size
        if archives.is_zip(head) and zipfile.is_zipfile(file):  # read in place, since it need not fit in memory
            with file.open("rb") as stream:
                yield from _in_archive(archives.zip_members(stream), name, file, Allowance(lambda: size), 1)
        elif archives.is_zip(head) or archives.is_tar(head):
            yield from _in_stream(opened(), name, file, Allowance(lambda: size), 0)
        else:
            yield _readable(opened, name, file, head)

    return _at_least_one(files(), name, file, "the archive holds no files")


def _in_pipe(open_it: Opener, name: str, path: Path) -> Iterator[LogFile]:
    def files() -> Iterator[LogFile]:
        with open_it() as pipe:
            counted = archives.CountedStream(pipe)
            stream = Peekable(document.decompressed(cast(BinaryIO, counted), name))
            yield from _in_stream(stream, name, path, Allowance(lambda: counted.count), 0)

    return _at_least_one(files(), name, path, "the archive holds no files")


def _in_stream(stream: Peekable, name: str, path: PurePath, allowance: Allowance, depth: int) -> Iterator[LogFile]:
    head = stream.peek(_HEAD)
    if not (archives.is_tar(head) or archives.is_zip(head)):
        yield _readable(lambda: stream, name, path, head)
    elif depth >= _DEEPEST_ARCHIVE:
        raise InputError("it is an archive inside two others; unpack the outer one first")
    elif archives.is_tar(head):
        yield from _in_archive(archives.tar_members(stream), name, path, allowance, depth + 1)
    else:  # a zip's list of members is at its end
        members = archives.zip_members(io.BytesIO(_content(lambda: stream, name)))
        yield from _in_archive(members, name, path, allowance, depth + 1)


def _in_archive(
    members: Iterator[archives.Member], name: str, path: PurePath, allowance: Allowance, depth: int
) -> Iterator[LogFile]:
    for member, open_it in members:
        allowance.check()  # one refusal for the archive, not one for each member that is left
        inner = PurePath(*(part for part in member.split("/") if part != ".."))
        if not _is_clutter(inner):
            stream = Peekable(allowance.charged(_decompressed(open_it, f"{name}/{inner}")))
            files = _in_stream(stream, f"{name}/{inner}", path / inner, allowance, depth)
            yield from _at_least_one(files, f"{name}/{inner}", path / inner, "the archive holds no files")


def _decompressed(open_it: Callable[[], IO[bytes]], name: str) -> Iterator[bytes]:
    try:
        with open_it() as stream:
            yield from document.decompressed(cast(BinaryIO, stream), name)
    except OSError as error:
        raise InputError(_cause(error), name) from None


def _readable(opened: Callable[[], Peekable], name: str, path: PurePath, head: bytes) -> LogFile:
    return LogFile(
        name=name,
        path=path,
        head=lambda: head,
        content=partial(_content, opened, name),
        chunks=partial(_chunks, opened, name, head),
    )


def _content(opened: Callable[[], Peekable], name: str) -> bytes:
    collected = io.BytesIO()
    for piece in opened().pieces():
        collected.write(piece)
        if collected.tell() > document.MAX_BYTES:
            raise InputError(f"larger than the limit of {document.MAX_BYTES >> 30} GiB", name)
    return collected.getvalue()


def _chunks(opened: Callable[[], Peekable], name: str, head: bytes) -> Iterator[bytes]:
    if refusal := binary_forms.refusal(head):
        raise InputError(refusal, name)
    try:
        yield from record_forms.one_record_a_line(chunks.read(opened().pieces()))
    except InputError as error:
        raise InputError(error.cause, name) from None


def _unreadable(name: str, path: PurePath, cause: str) -> LogFile:
    def refuse() -> NoReturn:
        raise InputError(cause, name)

    return LogFile(name=name, path=path, head=refuse, content=refuse, chunks=refuse)


def _cause(error: InputError | OSError) -> str:
    return error.cause if isinstance(error, InputError) else f"cannot read it: {error.strerror or error}"
