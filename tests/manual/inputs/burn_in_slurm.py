"""Two small racks, in which Slurm has one busy node and one that someone has drained."""

from tests.manual.inputs.burn_in import slurm_site
from topolabel.demo.cluster import Cluster


def prepare(folder, request):
    states = {"r001-c06": "ALLOCATED", "r002-c06": "IDLE+DRAIN Reason=bad fan"}
    slurm_site(folder, request.getfixturevalue("tools"), Cluster(2, trays=6), states)
