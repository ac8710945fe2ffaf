"""Every command runs as root inside a real Slurm cluster. The hardware and systemd are stand-ins."""

from tests.manual.transcripts import Shell
from tests.rigs import eventually
from tests.rigs.slurm_cluster import CHECKOUT, SlurmCluster
from tests.support import save
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster
from topolabel.demo.incidents import link_down, packet_loss

# It runs an installed unit's command as systemd would. Its worker does not wait two minutes for late log lines.
SYSTEMCTL = """#!/bin/bash
set -e
unit=${@: -1}
[ "$unit" != daemon-reload ] || exit 0
command=$(mawk -F 'ExecStart=' '/^ExecStart=/ {print $2}' "/etc/systemd/system/$unit")
case $unit in
topolabel-slurm.service) $command >>/w/journal.log 2>&1 ;;
topolabel-worker.service)
  [ ! -e /w/worker.pid ] || kill -9 "$(</w/worker.pid)"
  TOPOLABEL_WAIT=0 $command </dev/null >>/w/journal.log 2>&1 &
  echo $! >/w/worker.pid ;;
esac
"""
TRAIN = f"""#!/bin/bash
log() {{ echo "$(date -u +%FT%T.%6N+00:00) $1 kernel: $2" >>/var/log/remote/kern.log; }}
log r001-c02 '{link_down(14)}'
for victim in r001-c0{{1,3,4}}; do log $victim '{packet_loss()}'; done
exit 1
"""


class SiteShell(Shell):
    def __init__(self, site):
        super().__init__()
        self.site = site

    def __call__(self, command):
        if command.startswith("sacct"):
            eventually(lambda: "topolabel:" in self.site.check("sacct", "-nPX", "-o", "AdminComment"), "the verdict")
            eventually(lambda: not any(self.site.outside("/var/spool/topolabel").iterdir()), "the worker's end")
        if command.startswith("topolabel quarantine"):
            eventually(lambda: not self.site.check("squeue", "-h"), "the job's nodes to be free")
        done = self.site.run("env", "-C", self.site.work, "bash", "-c", f"exec 2>&1; {command}")
        assert done.returncode == 0, f"$ {command}\n{done.stdout}"
        return done.stdout


def prepare(folder, request):
    (own := folder.with_name("site")).mkdir()
    site, cluster = SlurmCluster(own), Cluster(2, trays=4)
    request.addfinalizer(site.stop)
    site.start(dict.fromkeys(cluster.hosts, ""))
    for name, host in cluster.hosts.items():
        save(site.dir, f"hardware/{name}.xml", dumps.smi_xml(host))
    save(site.dir, "hardware/fabric.txt", dumps.ibnetdiscover(cluster))
    site.install("ssh", "#!/bin/bash\ncat /w/hardware/${@: -2:1}.xml\n")
    site.install("ibnetdiscover", "#!/bin/sh\ncat /w/hardware/fabric.txt\n")
    site.install("systemctl", SYSTEMCTL)
    site.outside("/var/log/remote").mkdir()
    save(site.work, "train.sh", TRAIN)
    (site.work / "deploy").symlink_to(f"{CHECKOUT}/deploy")
    request.getfixturevalue("monkeypatch").chdir(site.work)
    return SiteShell(site)
