"""moto's EC2 server, taught DescribeInstanceTopology and its documented limits. The error codes are guesses."""

import contextlib
import logging
from types import SimpleNamespace

from moto.core.responses import ActionResult
from moto.ec2.exceptions import EC2ClientError
from moto.ec2.responses import EC2Response
from moto.moto_api._internal import moto_api_backend
from moto.server import ThreadedMotoServer


@contextlib.contextmanager
def serving():
    """Yields `url`, `fleet` (region -> instances), `calls`, and `fault(call number)`, which may give an error."""
    cloud = SimpleNamespace(fleet={}, calls=0, fault=lambda number: None)

    def describe_instance_topology(self):
        cloud.calls += 1
        if code := cloud.fault(cloud.calls):
            raise EC2ClientError(code, "said the rig")
        ids, size = self._get_param("InstanceIds") or [], self._get_param("MaxResults")
        if len(ids) > 100 or (size and (ids or not 1 <= int(size) <= 100)):
            raise EC2ClientError("InvalidParameterValue", "at most 100, and ids or a page size")
        found = [item for item in cloud.fleet.get(self.region, []) if not ids or item["InstanceId"] in ids]
        start = int(self._get_param("NextToken") or 0)
        end = start + int(size or len(ids) or 20)
        return ActionResult({"Instances": found[start:end], "NextToken": str(end) if end < len(found) else None})

    EC2Response.describe_instance_topology = describe_instance_topology
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    moto_api_backend.reset()  # its instances outlive a server
    server.start()
    try:
        cloud.url = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        yield cloud
    finally:
        server.stop()
