"""Topograph's JSON graph: each instance with its switches and its domain."""

import json

from topolabel.generators.contract import Generated, GeneratorRequest
from topolabel.model.label_keys import TOPOGRAPH_DOMAIN
from topolabel.model.snapshot import Snapshot
from topolabel.topology import accelerator


def generate(snapshot: Snapshot, request: GeneratorRequest) -> Generated:
    chosen = accelerator.choose(snapshot.nodes, request.policy.accelerator_source)
    instances = [
        {
            "id": node.instance_id or node.name,
            "network_layers": list(node.switches),
            "labels": {TOPOGRAPH_DOMAIN: chosen[node.name].value} if node.name in chosen else {},
        }
        for node in sorted(snapshot.nodes, key=lambda node: node.instance_id or node.name)
    ]
    text = json.dumps({"instances": instances}, indent=2) + "\n"
    return Generated(text=text, findings=list(accelerator.caveats(snapshot.nodes, chosen)))
