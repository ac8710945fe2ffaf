"""Real servers for the tests. `install.sh` puts them in place; without them, their tests skip."""

import os
import shutil
import time
from pathlib import Path

import pytest

HOME = Path(os.environ.get("TOPOLABEL_RIGS") or Path.home() / ".cache/topolabel-rigs")
# Taken before any test puts its stand-ins in front.
_PATH = f"{HOME}/kubernetes/bin:{os.environ['PATH']}:/usr/sbin"


def program(name):
    found = shutil.which(name, path=_PATH)
    return found or pytest.skip(f"{name} is not installed; run tests/rigs/install.sh")


def eventually(check, what="", patience=90):
    """Polls until `check` is truthy. The patience only bounds a failure; no test depends on it."""
    deadline = time.monotonic() + patience
    while not (value := check()):
        assert time.monotonic() < deadline, f"never happened: {what or check}"
        time.sleep(0.05)
    return value


def without_extras(folder):
    """As in the default image. Where Google's SDK is installed, the Kubernetes client loads 11 MB of it."""
    hiding = folder / "no-extras"
    hiding.mkdir(exist_ok=True)
    for module in ("google", "grpc", "nebius", "oci"):
        (hiding / f"{module}.py").write_text("raise ModuleNotFoundError(name=__name__)\n")
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(hiding), os.environ.get("PYTHONPATH")]))}
