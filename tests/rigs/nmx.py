"""Stand-ins of NMX-C and NMX-M. NMX-C's bytes are made here field by field, and not by the product's definition."""

import base64
import contextlib
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import grpc

from topolabel.demo import dumps

GPUS = (1, 2, 3, 4)


def uid(host, gpu):
    """Beyond what a float can hold."""
    return (0xF1 << 56) + (zlib.crc32(host.name.encode()) << 8) + gpu


def slot(host):
    """Nine switch trays sit in the middle."""
    return host.position + (9 if host.position > 9 else 0)


def serial(host):
    return f"18200{host.rack[1:]}"


def smi(hosts, columns=("guid", "place")):
    """nvidia-smi's CSV, with the GPUs' GUIDs, the tray's place, both or neither."""
    titles = {"guid": ", platform.gpu_fabric_guid", "place": ", platform.chassis_serial_number, platform.slot_number"}

    def text(host):
        rows = [dumps.CSV_QUERY + "".join(titles[each] for each in columns)]
        for gpu, row in zip(GPUS, dumps.smi_csv(host).splitlines(), strict=True):
            values = {"guid": f", 0x{uid(host, gpu):016x}", "place": f", {serial(host)}, {slot(host)}"}
            rows.append(row + "".join(values[each] for each in columns))
        return "\n".join(rows)

    return dumps.behind_pdsh((host.name, text(host)) for host in hosts)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def encoded(*fields):
    """Each is a number and an int, a text, or the bytes of a message."""
    out = b""
    for number, value in fields:
        if isinstance(value, int):
            out += varint(number << 3) + varint(value) if value else b""
        else:
            data = value.encode() if isinstance(value, str) else value
            out += varint(number << 3 | 2) + varint(len(data)) + data
    return out


def decoded(data):
    """Of a request, whose fields are all short."""
    fields = {}
    while data:
        number, is_text = data[0] >> 3, data[0] & 7 == 2
        end = 2 + data[1] * is_text
        fields[number], data = data[2:end].decode() if is_text else data[1], data[end:]
    return fields


@dataclass
class Rack:
    """What one controller knows."""

    hosts: list
    domain: str = ""
    partition_of: dict = field(default_factory=dict)  # by host, or by host and GPU, where it is not the clique
    names: dict = field(default_factory=dict)
    gpu_health: dict = field(default_factory=dict)  # by host and GPU
    partition_health: dict = field(default_factory=dict)
    extra_uids: list = field(default_factory=list)
    control_plane: int = 3
    codes: dict = field(default_factory=dict)  # by method, the return codes of the next calls
    absent: tuple = ()

    def __post_init__(self):
        self.domain = self.domain or self.hosts[0].domain
        self.cliques = {host.name: host.clique for host in self.hosts}
        self.calls = []

    def gpus(self):
        for host in self.hosts:
            own = self.partition_of.get(host.name, self.cliques[host.name])
            yield from ((host, gpu, self.partition_of.get((host.name, gpu), own)) for gpu in GPUS)

    def partitions(self):
        members = {}
        for host, gpu, number in self.gpus():
            members.setdefault(number, []).append((host, gpu))
        return {number: own for number, own in members.items() if number}

    def reply(self, method):
        code = self.codes[method].pop(0) if self.codes.get(method) else 1
        header = encoded((1, encoded((1, self.domain), (3, "1.2.0"), (4, code))))
        return header + (encoded(*self._fields(method)) if code == 1 or method == "Hello" else b"")

    def _fields(self, method):
        def place(host):
            return encoded((2, serial(host)), (4, host.position - 1), (6, encoded((1, 1), (2, slot(host)), (3, 1))))

        if method == "Hello":
            yield from ((5, 1), (6, 4))
        elif method == "GetDomainStateInfo":
            yield from ((3, self.control_plane), (6, 1))
        elif method == "GetComputeNodeInfoList":
            yield from ((3, encoded((1, place(host)), (2, 4), (3, 1))) for host in self.hosts)
        elif method == "GetGpuInfoList":
            for host, gpu, number in self.gpus():
                health = self.gpu_health.get((host.name, gpu), 1)
                yield (
                    3,
                    encoded((1, place(host)), (2, gpu), (3, uid(host, gpu)), (4, health), (5, encoded((1, number)))),
                )
        else:
            for number, members in self.partitions().items():
                uids = b"".join(map(varint, [*(uid(*each) for each in members), *self.extra_uids]))
                name, health = self.names.get(number, "Default"), self.partition_health.get(number, 1)
                yield 3, encoded((1, encoded((1, number))), (2, name), (5, uids), (6, health), (7, 2))


_GATEWAY_FIELD = {
    "Hello": 1,
    "GetDomainStateInfo": 2,
    "GetGpuInfoList": 6,
    "GetComputeNodeInfoList": 3,
    "GetPartitionInfoList": 4,
}


class _Controller(grpc.GenericRpcHandler):
    def __init__(self, rack):
        self.rack, self.greeted = rack, set()

    def service(self, details):
        service, _, method = details.method.rpartition("/")
        self.rack.calls.append(method)
        if service != "/nmx_c.NMX_Controller" or method not in _GATEWAY_FIELD or method in self.rack.absent:
            return None
        return grpc.unary_unary_rpc_method_handler(
            lambda request, context: self._answer(method, decoded(request), context)
        )

    def _answer(self, method, request, context):
        if not request.get(_GATEWAY_FIELD[method]) or (method == "GetGpuInfoList" and request.get(2) != 1):
            return encoded((1, encoded((4, 2))))
        if method == "Hello" and request.get(2) == 1:
            self.greeted.add(context.peer())
        if context.peer() not in self.greeted:
            context.abort(grpc.StatusCode.UNAVAILABLE, "Socket closed")
        return self.rack.reply(method)


@contextlib.contextmanager
def nmx_c(*racks, tls=None):
    """Yields their addresses, with commas between."""
    with contextlib.ExitStack() as stack:
        threads, addresses = stack.enter_context(ThreadPoolExecutor(2)), []
        for rack in racks:
            server = grpc.server(threads, [_Controller(rack)])
            if tls:
                own = [(tls.key.read_bytes(), tls.cert.read_bytes())]
                credentials = grpc.ssl_server_credentials(own, tls.ca.read_bytes(), tls.demands_a_clients)
                port = server.add_secure_port("127.0.0.1:0", credentials)
            else:
                port = server.add_insecure_port("127.0.0.1:0")
            server.start()
            stack.callback(server.stop, 0)
            addresses.append(f"127.0.0.1:{port}")
        yield ",".join(addresses)


def nmx_m_lists(racks, name_of=lambda host: host.name):
    lists = {"compute-nodes": [], "gpus": [], "partitions": []}

    def item(rack, host, key):
        place = {
            "ChassisID": 1,
            "ChassisSerialNumber": serial(host),
            "SlotID": slot(host),
            "TrayIndex": host.position - 1,
            "HostID": 1,
        }
        return {"ID": f"{key:024x}", "DomainUUID": rack.domain, "LocationInfo": place, "Health": "HEALTHY"}

    for rack in racks:
        for host in rack.hosts:
            keys = [f"{uid(host, gpu):024x}" for gpu in GPUS]
            lists["compute-nodes"].append(item(rack, host, uid(host, 0)) | {"Name": name_of(host), "GpuIDList": keys})
        for host, gpu, number in rack.gpus():
            health = {1: "HEALTHY", 3: "NO_NVLINK", 4: "DEGRADED_BW"}[rack.gpu_health.get((host.name, gpu), 1)]
            own = {"DeviceUID": uid(host, gpu), "DeviceID": gpu, "PartitionID": number, "Health": health}
            lists["gpus"].append(item(rack, host, uid(host, gpu)) | own)
        for number, members in rack.partitions().items():
            health = {1: "HEALTHY", 2: "DEGRADED_BANDWIDTH"}[rack.partition_health.get(number, 1)]
            own = {
                "PartitionID": number,
                "Name": rack.names.get(number, "Default"),
                "Type": "ID_BASED",
                "Health": health,
            }
            keys = [f"{uid(*each):024x}" for each in members]
            lists["partitions"].append({"ID": f"{len(lists['partitions']):024x}", "Members": keys} | own)
    return lists


def nmx_m(lists, largest_page=50):
    """An `answer` for the loopback server, which knows the user ann."""

    def answer(request):
        if request.headers.get("Authorization") != f"Basic {base64.b64encode(b'ann:hunter2').decode()}":
            return 401, {}
        kind, _, count = request.path.removeprefix("/nmx/v1/").partition("/")
        if kind not in lists:
            return 404, {"httpErrorCode": 404, "customErrorCode": 0, "description": "not found"}
        if kind == "partitions":
            return (400, {}) if request.query or count else (200, lists[kind])
        if count:
            return 200, {"total": len(lists[kind])}
        offset = int(request.query.get("offset", 0))
        return 200, lists[kind][offset : offset + min(largest_page, int(request.query.get("limit", 20)))]

    return answer
