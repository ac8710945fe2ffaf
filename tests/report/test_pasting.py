"""The whole of "To do now", pasted into a shell, against a real slurmctld and a real API server."""

import json
import subprocess

from tests.report.morning import HOSTILE, advised, fault, job, report, stored, to_do
from tests.rigs import program
from tests.support import froms, run, save, script
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster


class Morning:
    """r001-c01 is blamed, r001-c[02-04] are broken, and r001-c05 is pending."""

    def __init__(self, folder, scheduler, *options):
        self.folder = folder
        self.scheduler = scheduler
        self.options = [*options, *stored(folder, job("7", fault("r001-c01", HOSTILE)))]
        self.cluster = Cluster(1, trays=8)
        self.set("lost", 2, 3, 4)
        self.set("pending", 5)

    def set(self, condition, *trays):
        for tray in trays:
            self.cluster.hosts[f"r001-c0{tray}"].condition = condition

    @property
    def arguments(self):
        return [*froms(save(self.folder, "smi.txt", dumps.nvidia_smi(self.cluster))), *self.options]

    def paste(self):
        text = to_do(run("report", *self.arguments).stdout)
        done = subprocess.run(["bash", "-e"], input=text, cwd=self.folder, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), text
        assert not (self.folder / "pwned").exists()
        return report(*self.arguments)

    def quarantine(self, *options):
        return json.loads(run("quarantine", *self.arguments, "--scheduler", self.scheduler, "--json", *options).stdout)

    def held(self):
        plan = self.quarantine()
        assert not plan["take"]
        return {each["node"]: each["reason"] for each in plan["held"]}


def test_slurm(slurm, tmp_path, tools):
    morning = Morning(tmp_path, "slurm", "--provider", "slurm")
    slurm.start("BlockName=a Nodes=r001-c[01-08]\nBlockSizes=8\n", list(morning.cluster.hosts))
    slurm.put_on_path(tools)

    def update(*words):
        assert slurm.run("scontrol", "update", *words).returncode == 0

    def drained():
        listed = slurm.run("sinfo", "-hN", "-o", "%N %T %E").stdout.splitlines()
        return {name: why for name, state, why in (line.split(" ", 2) for line in listed) if "drain" in state}

    update("NodeName=r001-c01", "Comment=Ann's $HOME")
    update("NodeName=r001-c04", "State=DRAIN", "Reason=bad fan")
    update("NodeName=r001-c05", "State=DRAIN", "Reason=topolabel-pending")
    after = morning.paste()
    held = morning.held()
    assert sorted(held) == advised(after, "held") == ["r001-c01", "r001-c02", "r001-c03"]
    assert "`touch pwned`" in held["r001-c01"]
    assert "Comment=Ann's $HOME [topolabel" in slurm.run("scontrol", "show", "node", "r001-c01").stdout
    assert not [advice for advice in after["to_do"] if advice["commands"]]
    assert after["fits"][0]["free"] == [3]

    morning.set("ok", 2, 4, 5)
    morning.paste()
    assert sorted(drained()) == ["r001-c01", "r001-c03", "r001-c04"]
    assert drained()["r001-c04"] == "bad fan"

    # Once the quarantine is timing a tray, the report waits with it. A person's return of a blamed tray stands.
    morning.set("ok", 3)
    morning.quarantine("--apply", "--release", "r001-c01")
    assert [change["code"] for change in morning.paste()["changes"]] == ["released"]
    assert sorted(drained()) == ["r001-c03", "r001-c04"]


def test_kubernetes(kube, tmp_path, tools):
    morning = Morning(tmp_path, "kubernetes", "--provider", "dra")
    kube.add_nodes({name: {"nvidia.com/gpu.clique": host.partition} for name, host in morning.cluster.hosts.items()})
    script(tools / "kubectl", f'exec {program("kubectl")} --cache-dir={tmp_path}/cache "$@"')
    kube.tool("kubectl", "taint", "nodes", "r001-c02", "theirs=x:NoSchedule")
    kube.tool("kubectl", "cordon", "r001-c08")

    def tainted(key):
        nodes = kube.api("GET", "/api/v1/nodes")["items"]
        return [n["metadata"]["name"] for n in nodes if key in [each["key"] for each in n["spec"].get("taints", ())]]

    after = morning.paste()
    held = morning.held()
    assert sorted(held) == tainted("topolabel.io/quarantine") == ["r001-c01", "r001-c02", "r001-c03", "r001-c04"]
    assert "`touch pwned`" in held["r001-c01"]
    assert not [advice for advice in after["to_do"] if advice["commands"]]
    assert after["fits"][0]["free"] == [2]

    morning.set("ok", 2, 3)
    assert morning.paste()["fits"][0]["free"] == [4]
    assert tainted("topolabel.io/quarantine") == ["r001-c01", "r001-c04"]
    assert tainted("theirs") == ["r001-c02"]

    kube.tool("kubectl", "taint", "nodes", "r001-c01", "topolabel.io/quarantine-")
    morning.paste()
    assert tainted("topolabel.io/quarantine") == ["r001-c04"]
