"""A saved listing of four instances in one capacity block."""

import json

from tests.support import save


def prepare(folder, request):
    instances = [
        {
            "InstanceId": f"i-0a{number:015d}",
            "InstanceType": "p6e-gb200.36xlarge",
            "NetworkNodes": ["nn-0c1", "nn-0b1", "nn-0a1"],
            "CapacityBlockId": "cr-0123456789abcdef0",
        }
        for number in range(1, 5)
    ]
    save(folder, "instance-topology.json", json.dumps({"Instances": instances}))
