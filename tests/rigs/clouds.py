"""Stand-ins for the APIs of GCP, OCI, Nebius and Nscale, which all serve one list of machines."""

import base64
import contextlib
import functools
import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from tests.rigs.loopback import serving

TOKEN = "s3cret-t0ken"
PROJECT, ZONE, TENANCY = "train-1", "us-east4-b", "ocid1.tenancy.oc1..aaaa"
USER, FINGERPRINT = "ocid1.user.oc1..bbbb", ":".join(["ab"] * 16)


@functools.cache
def key(name):
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def pem(name="good", passphrase=None):
    locked = serialization.BestAvailableEncryption(passphrase.encode()) if passphrase else serialization.NoEncryption()
    return key(name).private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, locked).decode()


def is_signed(text, signature):
    try:
        key("good").public_key().verify(signature, text.encode(), padding.PKCS1v15(), hashes.SHA256())
    except InvalidSignature:
        return False
    return True


def is_our_jwt(jwt):
    text, _, signature = jwt.rpartition(".")
    return is_signed(text, base64.urlsafe_b64decode(f"{signature}=="))


@dataclass
class Machine:
    number: int
    name: str | None
    path: list  # leaf first
    rack: str | None
    is_running: bool = True
    is_sick: bool = False
    has_gpus: bool = True

    @property
    def address(self):
        return f"10.0.{self.number // 250}.{self.number % 250 + 1}"


def machines(racks=3, trays=2):
    """Ids have 11 characters, which is what OKE's labels keep of one."""
    return [
        Machine(
            number=rack * trays + tray,
            name=f"r{rack}-n{tray}",
            path=[f"leaf-{rack:06}", f"spine-{rack // 2:05}", "core-000000"],
            rack=f"rack-{rack:06}",
        )
        for rack in range(racks)
        for tray in range(trays)
    ]


class StandIn:
    """Its errors quote the token, as a careless server's would."""

    def __init__(self):
        self.reset([])

    def reset(self, listed):
        self.machines, self.sick_racks = listed, set()
        self.largest_page, self.token = 1000, TOKEN
        self.failures = {}  # page, from 0, or "health" -> the statuses to answer with first
        self.is_stuck = False  # every page is the first
        self.asked = []

    def page(self, start, size):
        """The status, the items and where the next page starts."""
        start, size = 0 if self.is_stuck else int(start or 0), min(int(size), self.largest_page)
        if status := self.failure(start // size):
            return status, [], None
        following = str(start + size) if start + size < len(self.machines) else None
        return 200, [self.item(each) for each in self.machines[start : start + size]], following

    def failure(self, what):
        return next(self.failures.get(what, iter(())), None)

    def refusal(self, status):
        return status, {"error": {"code": status}, "code": "No", "message": f"not with {TOKEN}"}, {"Location": "/moved"}

    def has_token(self, request):
        return request.headers.get("Authorization") == f"Bearer {self.token}"

    def serving(self, tls=None):
        return serving(self, tls)

    def params(self, url):
        return {"url": url}

    def options(self, url):
        return [f"--provider={self.name}", *(f"--param={key}={value}" for key, value in self.params(url).items())]

    def provider_id(self, machine):
        return f"{self.name}://{self.id(machine)}"


class Gcp(StandIn):
    name, preset = "gcp", "gke"
    zone = f"projects/{PROJECT}/zones/{ZONE}"

    def params(self, url):
        return {"url": url, "project_id": PROJECT}

    def credentials(self, is_good=True):
        return {"token": TOKEN if is_good else f"{TOKEN}-old"}

    def id(self, machine):
        return str(7_000_000_000_000_000_000 + machine.number * 7919)

    def provider_id(self, machine):
        return f"gce://{PROJECT}/{ZONE}/{machine.name}"

    def labels(self, machine):
        keys = [f"cloud.google.com/gce-topology-{tier}" for tier in ("subblock", "block", "cluster")]
        return dict(zip(keys, machine.path, strict=True)) | {"node.kubernetes.io/instance-type": self.type(machine)}

    def type(self, machine):
        if not machine.has_gpus:
            return "c3d-standard-4"
        return "a4x-highgpu-4g" if machine.rack else "a3-ultragpu-8g"

    def item(self, machine):
        link = f"https://www.googleapis.com/compute/v1/{self.zone}"
        place = {tier: own for tier, own in zip(("subblock", "block", "cluster"), machine.path, strict=False) if own}
        return {
            "kind": "compute#instance",
            "id": self.id(machine),
            "name": machine.name,
            "zone": link,
            "machineType": f"{link}/machineTypes/{self.type(machine)}",
            "status": "REPAIRING" if machine.is_sick else "RUNNING" if machine.is_running else "TERMINATED",
            "networkInterfaces": [{"networkIP": machine.address, "network": f"{link}/net-{n}"} for n in range(6)],
            "metadata": {"items": [{"key": "startup-script", "value": f"login {TOKEN}\n" + "#" * 4000}]},
            "resourceStatus": {"physicalHostTopology": place},
        }

    def sub_blocks(self, block=None):
        racks = {each.rack: each.path for each in self.machines if each.rack and block in (None, *each.path[1:2])}
        return [
            {
                "kind": "compute#reservationSubBlock",
                "name": rack,
                "physicalTopology": dict(zip(("subBlock", "block", "cluster"), path, strict=False)),
                "healthInfo": {"healthStatus": "DEGRADED", "degradedHostCount": 0, "degradedInfraCount": 1}
                if rack in self.sick_racks
                else {"healthStatus": "HEALTHY", "degradedHostCount": 0},
            }
            for rack, path in racks.items()
        ]

    def saved(self):
        items = list(map(self.item, self.machines))
        pages = [{"kind": "compute#instanceList", "items": items[:2], "nextPageToken": "2"}, {"items": items[2:]}]
        return {"api": [*pages, {"items": self.sub_blocks()}], "cli": [items, self.sub_blocks()]}

    def __call__(self, request):
        self.asked.append(request.path)
        if request.path == "/token":
            is_good = is_our_jwt(dict(parse_qsl(request.body.decode()))["assertion"])
            return (200, {"access_token": self.token, "expires_in": 3600}) if is_good else self.refusal(400)
        if not self.has_token(request):
            return self.refusal(401)
        path, size = request.path.removeprefix("/compute/v1/"), int(request.query.get("maxResults", 500))
        if path.startswith(f"{self.zone}/reservations"):
            status = self.failure("health")
            return self.refusal(status) if status else self.reservations(path.split("/")[5:])
        if size > 500 or path not in (f"{self.zone}/instances", f"projects/{PROJECT}/aggregated/instances"):
            return self.refusal(400 if size > 500 else 404)
        status, items, following = self.page(request.query.get("pageToken"), size)
        if "aggregated" in path:
            items = {f"zones/{ZONE}": {"instances": items}, "zones/empty": {"warning": {"code": "NO_RESULTS_ON_PAGE"}}}
        page = {"kind": "compute#instanceList", "items": items, "nextPageToken": following}
        return (200, {key: own for key, own in page.items() if own}) if status == 200 else self.refusal(status)

    def reservations(self, rest):
        match rest:
            case []:
                return 200, {"items": [{"name": "blockless"}, {"name": "dense"}]}
            case ["dense", "reservationBlocks"]:
                blocks = {each.path[1] for each in self.machines if each.rack and each.path[1:]}
                return 200, {"items": [{"name": block} for block in sorted(filter(None, blocks))]}
            case ["dense", "reservationBlocks", block, "reservationSubBlocks"]:
                return 200, {"items": self.sub_blocks(block)}
        return self.refusal(400)


def ocid(kind, end):
    return end and f"ocid1.{kind}.oc1.iad.{'anuwcljt4m' * 5}{end}"


class Oci(StandIn):
    name, preset = "oci", "oke"

    def credentials(self, is_good=True):
        given = {"tenancyId": TENANCY, "userId": USER, "region": "us-ashburn-1", "fingerprint": FINGERPRINT}
        return given | {"privateKey": pem("good" if is_good else "old")}

    def id(self, machine):
        return ocid("instance", f"{machine.number:010}q")

    provider_id = id

    def labels(self, machine):
        keys = [
            *(f"rdma.{tier}_id" for tier in ("local_block", "network_block", "hpc_island")),
            "host.gpu_memory_fabric_id",
        ]
        return {
            f"oci.oraclecloud.com/{k}": own for k, own in zip(keys, [*machine.path, machine.rack], strict=True) if own
        }

    def item(self, machine):
        tiers = zip(("localBlockId", "networkBlockId", "hpcIslandId"), machine.path, strict=False)
        return {
            "id": ocid("computebaremetalhost", f"host{machine.number:07}"),
            "instanceId": self.id(machine) if machine.is_running else None,
            **{tier: ocid(tier.lower(), own) for tier, own in tiers},
            "gpuMemoryFabricId": ocid("computegpumemoryfabric", machine.rack),
            "health": "UNHEALTHY" if machine.is_sick else "HEALTHY",
            "lifecycleState": "OCCUPIED" if machine.is_running else "REPAIR",
        }

    def fabrics(self):
        return [
            {
                "id": ocid("computegpumemoryfabric", rack),
                "fabricHealth": "UNHEALTHY" if rack in self.sick_racks else "HEALTHY",
                "totalHostCount": 18,
                "healthyHostCount": 17 if rack in self.sick_racks else 18,
            }
            for rack in sorted({each.rack for each in self.machines if each.rack})
        ]

    def saved(self):
        def kebab(items):
            return [{re.sub("([A-Z])", r"-\1", key).lower(): own for key, own in item.items()} for item in items]

        items = list(map(self.item, self.machines))
        cli = [{"data": {"items": kebab(items[:2])}, "opc-next-page": "2"}, {"data": {"items": kebab(items[2:])}}]
        return {"api": [{"items": items}, {"items": self.fabrics()}], "cli": [*cli, {"data": kebab(self.fabrics())}]}

    def is_signed(self, request):
        said = dict(re.findall(r'(\w+)="(.*?)"', request.headers.get("Authorization", "")))
        target = {"(request-target)": f"get {request.path}?{urlencode(request.query)}"}
        text = "\n".join(f"{name}: {target.get(name) or request.headers[name]}" for name in said["headers"].split())
        is_ours = said["keyId"] == f"{TENANCY}/{USER}/{FINGERPRINT}" and self.token == TOKEN
        return is_ours and is_signed(text, base64.b64decode(said["signature"]))

    def __call__(self, request):
        self.asked.append(request.path)
        if not self.is_signed(request):
            return self.refusal(401)
        if request.query.get("compartmentId") != TENANCY:
            return self.refusal(404)
        if request.path == "/20160918/computeGpuMemoryFabrics":
            return self.refusal(status) if (status := self.failure("health")) else (200, {"items": self.fabrics()})
        status, items, following = self.page(request.query.get("page"), request.query["limit"])
        if status != 200 or request.path != "/20160918/computeHosts":
            return self.refusal(404 if status == 200 else status)
        return 200, {"items": items}, {"opc-next-page": following} if following else {}


class Nscale(StandIn):
    name, preset = "nscale", None

    def params(self, url):
        return {"radarApiUrl": f"{url}/radar", "instanceApiUrl": f"{url}/compute"}

    def credentials(self, is_good=True):
        return {"org": "o1", "region": "no-1", "token": TOKEN if is_good else f"{TOKEN}-old"}

    def id(self, machine):
        return f"{machine.number:08x}-aaaa-4bbb-8ccc-ddddeeeeffff"

    def item(self, machine):
        return {"instance_id": self.id(machine), "network_node_path": machine.path[::-1], "block_id": machine.rack}

    def names(self):
        return [{"metadata": {"id": self.id(each), "name": each.name}} for each in self.machines]

    def saved(self):
        items = list(map(self.item, self.machines))
        newer = [{key.replace("instance_", "server_"): own for key, own in item.items()} for item in items]
        pages = [{"results": items[:2]}, {"results": items[2:]}, {"results": []}]
        return {"api": [*pages, self.names()], "cli": [self.names(), {"results": newer}]}

    def __call__(self, request):
        self.asked.append(request.path)
        if not self.has_token(request):
            return self.refusal(401)
        if (request.path, request.query) == ("/compute/v2/instances", {"organizationID": "o1", "regionID": "no-1"}):
            return self.refusal(status) if (status := self.failure("names")) else (200, self.names())
        asked = request.path, request.headers["X-Organization"], request.headers["X-Region"]
        if asked != ("/radar/v1/topology", "o1", "no-1"):
            return self.refusal(404)
        status, items, _ = self.page(request.query["offset"], request.query["limit"])
        return (200, {"results": items}) if status == 200 else self.refusal(status)


class Nebius(StandIn):
    name, preset = "nebius", "nebius"

    def params(self, url):
        return {"url": url, "metadataDir": "/nonexistent"}

    def credentials(self, is_good=True):
        account = {"projectId": PROJECT, "serviceAccountId": "serviceaccount-1", "publicKeyId": "publickey-1"}
        return account | {"privateKey": pem("good" if is_good else "old")}

    def id(self, machine):
        return f"computeinstance-e00{machine.number:07}k"

    def labels(self, machine):
        keys = ("tier-1", "tier-2", "gpu-cluster-id", "nvl-instance-group-id")
        return {
            f"topology.nebius.com/{k}": own for k, own in zip(keys, [*machine.path, machine.rack], strict=True) if own
        }

    def item(self, machine):
        interface = {
            "name": "eth0",
            "ip_address": {"address": f"{machine.address}/32"},
            "mac_address": "02:00:00:00:00:01",
        }
        return {
            "metadata": {
                "id": self.id(machine),
                "parent_id": PROJECT,
                "name": machine.name or "",
                "labels": {"a": "b"},
            },
            "spec": {
                "resources": {"platform": "gpu-gb300" if machine.has_gpus else "cpu-d3", "preset": "4gpu"},
                "network_interfaces": [{"name": "eth0", "subnet_id": "vpcsubnet-1"}],
                "boot_disk": {"attach_mode": "READ_WRITE", "existing_disk": {"id": "computedisk-1"}},
                "cloud_init_user_data": f"login {TOKEN}\n" + "#" * 2000,
                "nvl_instance_group_id": machine.rack or "",
            },
            "status": {
                "state": "ERROR" if machine.is_sick else "RUNNING" if machine.is_running else "STOPPED",
                "network_interfaces": [interface],
                "infiniband_topology_path": {"path": [own or "" for own in machine.path[::-1]]},
            },
        }

    def saved(self):
        items = list(map(self.item, self.machines))
        camel = json.loads(re.sub(r'_(\w)(?=\w*":)', lambda found: found[1].upper(), json.dumps(items)))
        return {"api": [{"items": camel[:2], "nextPageToken": "2"}, {"items": camel[2:]}], "cli": [{"items": items}]}

    @contextlib.contextmanager
    def serving(self, tls=None):
        import grpc

        services = {
            "nebius.compute.v1.InstanceService": {"List": grpc.unary_unary_rpc_method_handler(self.list)},
            "nebius.iam.v1.TokenExchangeService": {"Exchange": grpc.unary_unary_rpc_method_handler(self.exchange)},
        }
        server = grpc.server(
            ThreadPoolExecutor(2), [grpc.method_handlers_generic_handler(*own) for own in services.items()]
        )
        if tls:
            pair = tls.key.read_bytes(), tls.cert.read_bytes()
            port = server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials([pair]))
        else:
            port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        try:
            yield f"http{'s' if tls else ''}://127.0.0.1:{port}"
        finally:
            server.stop(None).wait()

    def abort(self, context, status):
        from grpc import StatusCode

        names = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 503: "UNAVAILABLE"}
        context.abort(StatusCode[names.get(status, "UNIMPLEMENTED")], f"not with {TOKEN}")

    def exchange(self, data, context):
        from nebius.api.nebius.iam import v1

        self.asked.append("Exchange")
        if not is_our_jwt(v1.ExchangeTokenRequest.FromString(data).subject_token):
            self.abort(context, 401)
        return v1.CreateTokenResponse(access_token=TOKEN, token_type="Bearer", expires_in=3600).SerializeToString()

    def list(self, data, context):
        from nebius.api.nebius.compute import v1

        self.asked.append("List")
        request = v1.ListInstancesRequest.FromString(data)
        if dict(context.invocation_metadata()).get("authorization") != f"Bearer {self.token}":
            self.abort(context, 401)
        status, items, following = self.page(request.page_token, request.page_size)
        if status != 200 or request.parent_id != PROJECT:
            self.abort(context, 404 if status == 200 else status)
        page = {"items": items, "next_page_token": following or ""}
        return v1.ListInstancesResponse.from_json(json.dumps(page)).SerializeToString()


STAND_INS = {kind.name: kind for kind in (Gcp, Oci, Nebius, Nscale)}
