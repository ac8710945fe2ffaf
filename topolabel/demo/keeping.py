"""`demo --save`: keeps the example's files in a folder, and replaces only those that a demo has left there."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from topolabel.base.errors import WriteError
from topolabel.writers import files

_RECEIPT = ".topolabel-demo"  # the files hold today's times, so no two demos' are alike


def keep(folder: Path, contents: Mapping[str, bytes]) -> None:
    receipt = (files.read_old(folder / _RECEIPT) or b"").decode(errors="replace").splitlines()
    subfolders = {(folder / name).parent for name in contents} - {folder}
    in_the_way = [*(folder / name for name in contents), *(file for each in subfolders for file in each.glob("*"))]
    old = {str(file.relative_to(folder)): held for file in in_the_way if (held := files.read_old(file)) is not None}
    for name, held in old.items():
        if held != contents.get(name) and _receipt_line(name, held) not in receipt:
            raise WriteError(f"{folder / name} exists and is not the demo's; choose an empty directory")
    try:
        for each in (folder, *subfolders):
            each.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WriteError(f"cannot make {error.filename}: {error.strerror}") from None
    files.write(folder / _RECEIPT, "".join(f"{_receipt_line(*item)}\n" for item in contents.items()))
    for name in {*old, *contents}:
        files.replace(folder / name, contents.get(name))


def _receipt_line(name: str, content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()}  {name}"
