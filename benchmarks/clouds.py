"""10,008 instances from each of GCP, OCI, Nebius and Nscale, with the SDK's import and the racks' health."""

import json
import tempfile
from pathlib import Path

from measure import TOPOLABEL, run

from tests.rigs import clouds

RACKS, TRAYS = 556, 18


def main(folder):
    print("| Source | CPU s | Peak MB |\n|---|---|---|")
    for name, kind in clouds.STAND_INS.items():
        cloud = kind()
        cloud.reset(clouds.machines(RACKS, TRAYS))
        login, config, snapshot = (folder / file for file in ("login.json", "config.yaml", "snapshot.json"))
        login.write_text(json.dumps(cloud.credentials()))
        config.write_text(f"credentialsPath: {login}\n")
        with cloud.serving() as url:
            options = [f"--config={config}", "--param=cluster=none", *cloud.options(url)]
            cost = run([TOPOLABEL, "discover", *options], snapshot)
        assert sum(bool(node["switches"]) for node in json.loads(snapshot.read_text())["nodes"]) == RACKS * TRAYS
        print(f"| `{name}` | {cost.cpu:.1f} | {cost.megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
