"""`helm template`, and the values that several tests share."""

import json
import subprocess

import yaml

from tests.rigs import program
from tests.rigs.chart import CHART, NAMESPACE
from tests.support import ROOT

MANIFEST = ROOT / "deploy/daemonset.yaml"
COMPONENTS = {"agent": "agent", "controller": "controller", "server": "server", "fabricScan": "fabric"}
ON = {"enabled": True}
SERVER = ON | {"noAuth": True}
ALL_PARTS = {"controller": ON, "server": SERVER, "fabricScan": ON}


def merged(*all_values):
    result = {}
    for values in all_values:
        for key, value in values.items():
            result[key] = merged(result.get(key, {}), value) if isinstance(value, dict) else value
    return result


def _template(text, chart):
    command = [program("helm"), "template", "topolabel", chart, "-n", NAMESPACE, "-f", "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True, timeout=120)


def render(*values, chart=CHART):
    """The objects, by kind and name."""
    return render_text(json.dumps(merged(*values)), chart)


def render_text(text, chart=CHART):
    done = _template(text, chart)
    assert (done.returncode, done.stderr) == (0, "")
    listed = [item for item in yaml.safe_load_all(done.stdout) if item]
    objects = {(item["kind"], item["metadata"]["name"]): item for item in listed}
    assert len(objects) == len(listed)
    return objects


def refusal(*values):
    done = _template(json.dumps(merged(*values)), CHART)
    assert done.returncode, "the chart took these values"
    return done.stderr


def workloads(objects):
    """By component."""
    return {
        item["metadata"]["labels"]["app.kubernetes.io/component"]: item
        for (kind, _), item in objects.items()
        if kind in ("DaemonSet", "Deployment")
    }


def pod_spec(objects, component):
    return workloads(objects)[component]["spec"]["template"]["spec"]


def config(objects, component):
    return yaml.safe_load(objects["ConfigMap", f"topolabel-{component}"]["data"]["config.yaml"])


def as_stream(objects):
    return yaml.safe_dump_all(objects)
