"""Drives the Slurm launcher as a burn-in does."""

from tests.rigs import eventually
from topolabel.base import hostlist
from topolabel.base.clock import now
from topolabel.model.burn_in import Plane, Subject, Trial
from topolabel.model.nodes import Node
from topolabel.model.snapshot import Snapshot
from topolabel.operations.burn_in.launchers.contract import LaunchRequest, Phase
from topolabel.operations.burn_in.launchers.slurm.launcher import SlurmLauncher
from topolabel.operations.burn_in.launchers.slurm.settings import SlurmLaunchSettings
from topolabel.operations.burn_in.workload import BurnInWorkload

RUN_ID = "0badcafe"


def launcher_of(command, workload=None, run_id=RUN_ID, **settings):
    workload = BurnInWorkload.of({"command": command} | (workload or {}), "the workload")
    request = LaunchRequest(run_id=run_id, workload=workload, timeout=600)
    return SlurmLauncher(SlurmLaunchSettings.of(settings, "burnIn.slurm"), request)


def surveyed(launcher, nodes):
    return launcher.survey(Snapshot(taken_at=now(), nodes=tuple(map(Node, hostlist.expand(nodes)))))


def start(launcher, nodes, number=1, gpus=None):
    trial = Trial(round=1, number=number, plane=Plane.NETWORK, nodes=tuple(nodes.split(",")))
    launcher.start(trial, [Subject(name=name, gpus=gpus) for name in trial.nodes])
    return trial


def until_running(launcher, *trials):
    eventually(lambda: {launcher.poll()[trial] for trial in trials} == {Phase.RUNNING}, "the start of the tests")


def finish(launcher, trial):
    eventually(lambda: launcher.poll()[trial] is Phase.ENDED, f"the end of {trial}")
    return launcher.collect(trial)
