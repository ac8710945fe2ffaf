import os

import pytest
from hypothesis import settings

from tests.rigs.chart import Release
from tests.rigs.daemon import Daemon
from tests.rigs.kubernetes import ControlPlane
from tests.rigs.slurm import SUITES, Slurm

os.environ["NO_GCE_CHECK"] = "true"  # Google's library reads it on import, and then never asks a metadata server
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
    for tool in ("scontrol", "sinfo", "srun", "sacct", "ssh", "nvidia-smi", "ibnetdiscover", "ibstat", "lldpctl"):
        (folder / tool).write_text(f"#!/bin/sh\necho '{tool}: not set up in this test' >&2\nexit 127\n")
        (folder / tool).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    monkeypatch.setenv("KUBECONFIG", str(folder / "no-cluster"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, str(folder / "no-aws"))
    others = ("GOOGLE_", "GCLOUD_", "CLOUDSDK_", "OCI_", "NEBIUS_", "NSCALE_", "IAM_TOKEN")
    for name in [name for name in os.environ if name.startswith(others)]:
        monkeypatch.delenv(name)
    for name in ("CLOUDSDK_CONFIG", "OCI_CONFIG_FILE"):
        monkeypatch.setenv(name, str(folder / "no-cloud"))
    monkeypatch.setenv("OCI_METADATA_BASE_URL", "nowhere://metadata")  # a scheme that opens no connection
    kept = ("AWS_EC2_METADATA_DISABLED", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE")
    for name in [
        name for name in os.environ if name.startswith(("AWS_", "LAMBDA_", "UFM_", "NETQ_")) and name not in kept
    ]:
        monkeypatch.delenv(name)
    for name in ("KUBERNETES_SERVICE_HOST", "POD_NAME", "POD_NAMESPACE", "NODE_NAME"):
        monkeypatch.delenv(name, raising=False)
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


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory):
    rig = ControlPlane(tmp_path_factory.mktemp("kubernetes"))
    try:
        rig.start()
        yield rig
    finally:
        rig.stop()


@pytest.fixture
def kube(control_plane, tools, monkeypatch):
    """An API server with no nodes and no pods."""
    control_plane.clear()
    monkeypatch.setenv("KUBECONFIG", str(control_plane.kubeconfig()))
    return control_plane


@pytest.fixture
def daemon(tmp_path):
    """Starts `topolabel ARGUMENTS` as a process of its own, and ends it after the test."""
    started = []

    def start(*arguments, **environment):
        started.append(Daemon(tmp_path / f"daemon-{len(started)}.log", arguments, environment))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        print(process.log.read_text())


@pytest.fixture
def install(kube, daemon, tmp_path):
    """Installs the chart with these values, and uninstalls it after the test."""
    releases = []

    def start(values, name="topolabel"):
        releases.append(Release(kube, daemon, tmp_path, values, name))
        return releases[-1]

    yield start
    for release in releases:
        release.uninstall()
