"""Four small racks behind stand-ins for Slurm and nccl-tests. A tray and a rack's uplinks are slow in the first run."""

from tests.burn_in.stand_in import StandIn
from tests.manual.transcripts import Shell
from tests.support import run, script, sources
from topolabel.demo.cluster import Cluster


def slurm_site(folder, tools, cluster, states):
    """Saves `cluster.json`. The nodes that `states` does not name are idle."""
    run("discover", *sources(tools, cluster), "-o", folder / "cluster.json")
    nodes = "\n".join(
        f"NodeName={name} CPUTot=144 Gres=gpu:4 State={states.get(name, 'IDLE')}" for name in cluster.hosts
    )
    script(tools / "scontrol", f"[ \"$*\" = 'show nodes' ] && echo '{nodes}'")
    script(tools / "srun", '[ "$1" = --mpi=list ] || exec stand-in')
    for tool in ("squeue", "scancel"):
        script(tools / tool, "")


def prepare(folder, request):
    tools, shell = request.getfixturevalue("tools"), Shell()
    slurm_site(folder, tools, Cluster(4, trays=6), {})
    nccl_tests = StandIn(tools)
    within_the_rack = "^(r003-c..,?)+$"
    nccl_tests.spoil(
        "r002-c03 nvlink 588", f"r003 network [[ $TOPOLABEL_NODES =~ {within_the_rack} ]] || bandwidth=110"
    )

    def mending_afterwards(command):
        output = shell(command)
        nccl_tests.spoil()
        return output

    return mending_afterwards
