"""A saved list of four GKE nodes in two subblocks."""

import json

from tests.support import save


def prepare(folder, request):
    def node(number):
        labels = {
            "cloud.google.com/gce-topology-subblock": ("5d1f0a", "9c27be")[number // 2],
            "cloud.google.com/gce-topology-block": "e44b73",
        }
        return {"kind": "Node", "metadata": {"name": f"gpu{number + 1}", "labels": labels}}

    save(folder, "gke-nodes.json", json.dumps({"kind": "List", "items": [node(number) for number in range(4)]}))
