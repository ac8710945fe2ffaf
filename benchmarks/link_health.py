"""`links` on 10,008 trays with four rails, with each kind of report on their links."""

import tempfile
from pathlib import Path

from measure import TOPOLABEL, run

from tests import link_forms
from topolabel.demo import dumps
from topolabel.demo.cluster import Cluster


def main(folder):
    cluster = Cluster(556)
    ports = [(device, port) for device in cluster.devices.values() for port in device.ports]
    states = link_forms.nvlink_states().splitlines()

    def errors(symbol_errors):
        """Every port has waited, and one in a hundred has old errors."""
        counts = {end: {"PortXmitWait": 10**6} for end in ports}
        return link_forms.ibqueryerrors(
            counts | {end: {"SymbolErrorCounter": symbol_errors} for end in ports[::100]}, True
        )

    scan = dumps.ibnetdiscover(cluster)
    cases = {
        "The scan alone": [scan],
        "The scan and two readings of `ibqueryerrors --report-port`": [scan, errors(5), errors(6)],
        "`ibdiagnet2.db_csv`": [link_forms.db_csv(cluster)],
        "`nvidia-smi nvlink -s`": ["".join(f"{host}: {line}\n" for host in cluster.hosts for line in states)],
    }
    print("| Sources | CPU s | Peak MB |\n|---|---|---|")
    for title, texts in cases.items():
        for number, text in enumerate(texts):
            (folder / str(number)).write_text(text)
        cost = run([str(TOPOLABEL), "links", *(f"--from={folder / str(number)}" for number in range(len(texts)))])
        print(f"| {title} | {cost.cpu:.1f} | {cost.megabytes:.0f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
