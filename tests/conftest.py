import os

import pytest
from hypothesis import settings

from tests.rigs.slurm import SUITES, Slurm

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("TOPOLABEL_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"skipped where nothing may be: {report.longrepr[-1]}"
    return report


@pytest.fixture(autouse=True)
def tools(tmp_path_factory, monkeypatch):
    """A folder at the front of the PATH, whose stand-ins keep tests away from this machine's own cluster."""
    folder = tmp_path_factory.mktemp("bin")
    for tool in ("scontrol", "sinfo", "srun", "sacct", "ssh", "nvidia-smi", "ibnetdiscover", "ibstat"):
        (folder / tool).write_text(f"#!/bin/sh\necho '{tool}: not set up in this test' >&2\nexit 127\n")
        (folder / tool).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return folder


def _slurm(release, folder):
    rig = Slurm(release, folder)
    yield rig
    rig.stop()


@pytest.fixture(params=list(SUITES))
def slurm(request, tmp_path):
    yield from _slurm(request.param, tmp_path)


@pytest.fixture
def new_slurm(tmp_path):
    yield from _slurm("new", tmp_path)
