"""A whole Slurm cluster in one sandbox: slurmctld, a slurmd for each node, and slurmdbd on MariaDB. Jobs really run."""

import os
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.rigs import HOME, eventually
from tests.rigs.slurm import SANDBOX
from tests.support import ROOT, script
from topolabel.base import hostlist

SLURM_USER = 64030  # the uid of `slurm` in the sandbox
TOOLS = ("scontrol", "sinfo", "squeue", "sbatch", "srun", "scancel", "sacct")
CHECKOUT = "/checkout"  # it holds deploy/
USER = "ann"  # an ordinary user of the sandbox
_USER_ID = 1000
_FIRST_PORT = 17001
# How the variables begin that Slurm's commands get from a topolabel outside.
_PASSED_IN = "SLURM_TIME_FORMAT|SLURM_JOB_ID|SLURM_NTASKS|TOPOLABEL_|NCCL_|MASTER_|NNODES|NPROC_|PET_"
# The root is shared by all sandboxes, so each has its own of the folders that an installation writes in.
_OWN_FOLDERS = ("/etc/topolabel", "/etc/systemd/system", "/var/lib/topolabel", "/var/log", "/var/spool")

_SLURM_CONF = """\
ClusterName=rig
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=slurm
AuthType=auth/none
CredType=cred/none
StateSaveLocation=/w/state
SlurmctldPidFile=/w/slurmctld.pid
SlurmctldLogFile=/w/slurmctld.log
SlurmdSpoolDir=/run/slurmd-%n
SlurmdPidFile=/run/slurmd-%n.pid
SlurmdLogFile=/w/slurmd-%n.log
SlurmdParameters=config_overrides
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
MessageTimeout=60
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=localhost
GresTypes=gpu
"""

_SLURMDBD_CONF = """\
AuthType=auth/none
DbdHost=localhost
SlurmUser=slurm
PidFile=/w/slurmdbd.pid
LogFile=/w/slurmdbd.log
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
"""

# With no grant tables the server starts on an empty folder, which saves the seconds of mariadb-install-db.
_MARIADB = (
    "mariadbd --no-defaults --user=root --skip-grant-tables --datadir=/run/mariadb --socket=/run/mariadb.sock "
    "--bind-address=127.0.0.1 --innodb-log-file-size=8M --log-error=/w/mariadb.log"
)


class Job(NamedTuple):
    """As sacct has it."""

    id: str
    state: str
    exit_code: str
    nodes: list[str]


class SlurmCluster:
    def __init__(self, folder):
        self.root = HOME / "slurm-forky-jobs"
        if not (self.root / "READY").exists() or os.geteuid() != 0:
            pytest.skip("the Slurm rig needs root and tests/rigs/install.sh")
        self.dir = folder / "slurm"  # slurm.conf and the daemons' logs; /w inside
        self.work = folder / "work"  # where jobs start; it has the same path inside, and anyone may write there
        self.topology = self.dir / "topology.conf"

    def start(self, nodes, config="", topology=None):
        """Returns once every node is idle.

        `nodes` is a host list, or maps each name to more of its slurm.conf line, such as `NodeHostName=h1 Gres=gpu:4`.
        `config` is more lines for slurm.conf; the partition `all` is the default. `topology` is a block topology.conf.
        """
        self.nodes = dict.fromkeys(hostlist.expand(nodes), "") if isinstance(nodes, str) else nodes
        for folder in (self.dir, self.dir / "state", self.dir / "bin", self.work):
            folder.mkdir()
            folder.chmod(0o777)
        self._configure(config, topology)
        mounts = ["rw", self.work, self.work, "rw", self.dir / "bin", "/usr/local/bin", *self._install_topolabel()]
        mounts += ["ro", ROOT / "deploy", f"{CHECKOUT}/deploy", "rw", self.dir, "/etc/slurm"]
        for place in _OWN_FOLDERS:
            self.outside(place).mkdir(parents=True)
            mounts += ["rw", self.outside(place), place]
        subprocess.run([SANDBOX / "rig.sh", "up", self.root, self.dir, *mounts], check=True, timeout=60)
        for name, line in (("passwd", f"{_USER_ID}:{_USER_ID}::/:/bin/sh"), ("group", f"{_USER_ID}:")):
            with (self.dir / "etc" / name).open("a") as file:
                file.write(f"{USER}:x:{line}\n")
        self.check("mkdir", "/run/mariadb")
        self.check("sh", "-c", f"{_MARIADB} </dev/null >/dev/null 2>&1 &")
        self._await_log("mariadb.log", "ready for connections")
        self.check("slurmdbd")
        self._await_log("slurmdbd.log", "started")
        self.check("slurmctld")
        self._await_log("slurmctld.log", "Running as primary")
        for name in self.nodes:
            self.check("slurmd", "-N", name)
        self._await_idle()

    def stop(self):
        subprocess.run([SANDBOX / "rig.sh", "down", self.dir], check=True, timeout=30)

    def outside(self, path):
        """Where the tests see a path in one of the sandbox's own folders."""
        return self.dir / "own" / path.lstrip("/")

    def configure(self, lines):
        with (self.dir / "slurm.conf").open("a") as file:
            file.write(f"{lines}\n")
        self.check("scontrol", "reconfigure")

    def run(self, *command):
        """As root, inside. `topolabel` is on the PATH there too."""
        return subprocess.run(
            [SANDBOX / "rig.sh", "run", self.dir, *map(str, command)], capture_output=True, text=True, timeout=120
        )

    def check(self, *command):
        """The output of a command that must succeed."""
        result = self.run(*command)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def put_on_path(self, folder):
        """Slurm's commands, for a topolabel that runs outside."""
        inside = f"{SANDBOX}/rig.sh run {self.dir} env -C {self.work}"
        keep = f'for name in $(compgen -e); do [[ $name =~ ^({_PASSED_IN}) ]] && kept+=("$name=${{!name}}"); done'
        for tool in TOOLS:
            script(folder / tool, f'{keep}\nexec {inside} "${{kept[@]}}" {tool} "$@"')

    def install(self, name, text):
        """Makes /usr/local/bin/NAME inside: a hook, or a stand-in such as nvidia-smi."""
        (self.dir / "bin" / name).write_text(text)
        (self.dir / "bin" / name).chmod(0o755)

    def submit(self, command, *options, as_user=False):
        """The id of a batch job that runs this shell command. Its output goes to `work`/slurm-ID.out."""
        switch = ("chroot", f"--userspec={USER}:{USER}", "/") if as_user else ()
        return self.check(*switch, "sbatch", "--parsable", f"--chdir={self.work}", *options, f"--wrap={command}")

    def occupy(self, nodes):
        """Keeps these nodes busy until `reset`."""
        for name in hostlist.expand(nodes):
            self.submit("sleep 3600", "--exclusive", f"--nodelist={name}")
        eventually(lambda: all(self.states()[name] == "allocated" for name in hostlist.expand(nodes)), "busy nodes")

    def wait(self, job):
        """The job, once sacct has its end and that of each step."""

        def ended():
            listed = self.check("sacct", "-nP", "-j", job, "-o", "JobID,State,ExitCode,NodeList,End").splitlines()
            rows = [line.split("|") for line in listed]
            return rows if rows and all(row[-1] != "Unknown" for row in rows) else None

        job_id, state, exit_code, nodes, _ = eventually(ended, f"the end of job {job}")[0]
        return Job(id=job_id, state=state, exit_code=exit_code, nodes=hostlist.expand(nodes))

    def states(self):
        """Each node's state in sinfo's words: idle, allocated, drained, down and so on."""
        return dict(line.split() for line in self.check("sinfo", "--all", "-hN", "-o", "%N %T").splitlines())

    def drain(self, nodes, reason):
        self.check("scontrol", "update", f"NodeName={nodes}", "State=DRAIN", f"Reason={reason}")

    def reset(self):
        """Cancels every job, and returns every node to service."""
        self.check("scancel", "--user=root")
        if out := [name for name, state in self.states().items() if state.startswith(("drain", "down", "fail"))]:
            self.check("scontrol", "update", f"NodeName={','.join(out)}", "State=RESUME")
        self._await_idle()

    def _configure(self, config, topology):
        lines = [
            f"NodeName={name} NodeAddr=127.0.0.1 Port={port} {'' if 'CPUs=' in more else 'CPUs=1 '}{more}"
            for port, (name, more) in enumerate(self.nodes.items(), _FIRST_PORT)
        ]
        if topology:
            self.topology.write_text(topology)
            lines.append("TopologyPlugin=topology/block")
        lines += ["PartitionName=all Nodes=ALL Default=YES", config]
        (self.dir / "slurm.conf").write_text(_SLURM_CONF + "\n".join(lines) + "\n")
        (self.dir / "cgroup.conf").write_text("CgroupPlugin=disabled\n")
        # slurmd counts a GPU only if it has a device file.
        with_gpus = ",".join(name for name, more in self.nodes.items() if "Gres=gpu:1" in more)
        (self.dir / "gres.conf").write_text(f"NodeName={with_gpus} Name=gpu File=/dev/null\n" if with_gpus else "")
        accounting = self.dir / "slurmdbd.conf"
        accounting.write_text(_SLURMDBD_CONF)
        accounting.chmod(0o600)
        os.chown(accounting, SLURM_USER, SLURM_USER)

    def _install_topolabel(self):
        """The tests' own Python and its libraries appear read-only under /host. Returns those mounts."""
        python, packages = Path(sys.executable).resolve(), sysconfig.get_path("purelib")
        libraries = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"))
        command = [
            f"/host{next(libraries.glob('ld-linux*'))}",
            *("--library-path", f"/host{sys.base_prefix}/lib:/host{libraries}"),  # its own libpython first
            *(f"/host{python}", "-m", "topolabel"),
        ]
        variables = f"PYTHONHOME=/host{sys.base_prefix} PYTHONPATH=/host{ROOT}:/host{packages}"
        self.install("topolabel", f'#!/bin/sh\n{variables} exec {shlex.join(command)} "$@"\n')
        folders = sorted({str(folder) for folder in (libraries, sys.base_prefix, packages, ROOT / "topolabel")})
        return [word for folder in folders for word in ("ro", folder, f"/host{folder}")]

    def _await_log(self, name, words):
        def logged():
            text = (self.dir / name).read_text() if (self.dir / name).exists() else ""
            assert "fatal:" not in text, text
            return words in text

        eventually(logged, f"{words!r} in {name}")

    def _await_idle(self):
        eventually(lambda: all(self.states().get(name) == "idle" for name in self.nodes), "idle nodes")
