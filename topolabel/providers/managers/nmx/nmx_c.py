"""`--provider nmx-c`: asks each rack's NVLink controller over gRPC. It makes read-only calls alone."""

import os
import re
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from topolabel.base import extras, hostlist
from topolabel.base.errors import InputError, SourceError
from topolabel.base.grouping import grouped
from topolabel.base.settings import Duration, Settings, TextList
from topolabel.base.terminal import printable
from topolabel.model import finding_codes as codes
from topolabel.model.findings import warning
from topolabel.model.readings import Reading, Trust
from topolabel.providers.managers.nmx import protocol, replies
from topolabel.providers.request import ProviderRequest

_ADDRESS = re.compile(r"(?:(?P<scheme>https?|grpcs?)://)?(?P<hosts>[^/@]+?)(?::(?P<port>[0-9]{1,5}))?/?")
_OUTSIDE_BRACKETS = re.compile(r"(?:\[[^]]*\]|[^,\s])+")
_PORT = 9370
_AT_ONCE = 32
_PAUSES = (0.25, 1)  # seconds before each further try
_PASSING = ("not ready", "timeout", "connection not valid")
_ALL_GPUS = 1
# A new connection would need a new Hello, so each controller has one of its own. No proxy is asked, as with HTTP.
_OPTIONS = (
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.max_receive_message_length", 64 << 20),
)


class Params(Settings):
    url: TextList = ()
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    server_name: str | None = None  # the name in the certificates, if it is not the address
    gateway_id: str | None = Field(default=None, min_length=1)
    version: str = Field(default="1.4", pattern=r"^[0-9]{1,3}\.[0-9]{1,3}$")
    timeout: Duration = 15


class _ControllerAddress(NamedTuple):
    target: str  # host:port
    uses_tls: bool


class _PassingError(SourceError):
    """Another try may do better."""


def read(params: Params, request: ProviderRequest) -> list[Reading]:
    """A rack that is off has no controller either, and must not stop the run for the others."""
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # or it writes its own lines to standard error
    grpc = extras.load("grpc", "nmx-c")
    protocol.messages()
    addresses = _addresses(params)
    files = map(_pem, (params.ca_file, params.key_file, params.cert_file))
    ask = partial(_reading_or_why_not, grpc, grpc.ssl_channel_credentials(*files), params)
    answers: dict[str, Reading | str] = {}
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for address, answer in zip(addresses, pool.map(ask, addresses), strict=True):
            answers[address.target] = answer
            request.progress("Asking the NVLink controllers", len(answers), len(addresses))
    failures = {target: why for target, why in answers.items() if isinstance(why, str)}
    said = [f"NMX-C at {_brief(targets)}: {why}" for why, targets in grouped(failures, failures.__getitem__).items()]
    if len(failures) == len(answers):
        raise SourceError("; ".join(said[:3]))
    findings = [warning(codes.CONTROLLER_UNREAD, f"{each}. Nothing is taken from it.") for each in said]
    unread = [Reading(source="NMX-C", trust=Trust.CONTROLLER, findings=findings)] if findings else []
    return [*(answer for answer in answers.values() if isinstance(answer, Reading)), *unread]


def _brief(targets: Sequence[str]) -> str:
    return ", ".join(targets[:3]) + (f" and {len(targets) - 3} more" if len(targets) > 3 else "")


def _addresses(params: Params) -> list[_ControllerAddress]:
    has_certificates = bool(params.ca_file or params.cert_file)
    if bool(params.cert_file) != bool(params.key_file):
        raise InputError("nmx-c: give certFile and keyFile together")
    found = []
    for given in (each for listed in params.url for each in _OUTSIDE_BRACKETS.findall(listed)):
        if not (parts := _ADDRESS.fullmatch(given)):
            raise InputError("nmx-c: give each url as HOST, HOST:PORT or https://HOST:PORT; a host may be a host list")
        uses_tls = parts["scheme"].endswith("s") if parts["scheme"] else has_certificates
        if has_certificates and not uses_tls:
            raise InputError(f"nmx-c: {parts['scheme']}:// has no TLS, so it cannot go with a certificate")
        hosts = [parts["hosts"]] if ":" in parts["hosts"] else hostlist.expand(parts["hosts"])  # [::1] is no list
        found += [_ControllerAddress(target=f"{host}:{parts['port'] or _PORT}", uses_tls=uses_tls) for host in hosts]
    if not found:
        raise InputError("nmx-c: give --param url=HOST for each rack's controller, or a host list of them")
    return list(dict.fromkeys(found))


def _pem(path: str | None) -> bytes | None:
    try:
        content = Path(path).read_bytes() if path else None
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", path) from None
    if content is not None and b"-----BEGIN" not in content:
        raise InputError("it is not in PEM form", path)
    return content


def _reading_or_why_not(grpc: Any, credentials: Any, params: Params, address: _ControllerAddress) -> Reading | str:
    options = [*_OPTIONS, *([("grpc.ssl_target_name_override", params.server_name)] if params.server_name else [])]
    target = f"dns:///{address.target}"  # so that no host's name is taken for a scheme, such as unix
    pauses = iter(_PAUSES)
    while True:
        if address.uses_tls:
            channel = grpc.secure_channel(target, credentials, options)
        else:
            channel = grpc.insecure_channel(target, options)
        try:
            with channel:
                return replies.reading(f"NMX-C {address.target}", _Conversation(grpc, channel, params).replies())
        except SourceError as error:
            if not isinstance(error, _PassingError) or (pause := next(pauses, None)) is None:
                return str(error)
            time.sleep(pause)


class _Conversation:
    def __init__(self, grpc: Any, channel: Any, params: Params) -> None:
        self.grpc = grpc
        self.channel = channel
        self.params = params
        self.gateway_id = params.gateway_id or f"topolabel-{os.urandom(4).hex()}"

    def replies(self) -> list[Any]:
        major, minor = map(int, self.params.version.split("."))
        self._call(protocol.HELLO, major_version=major, minor_version=minor)
        state = self._call("GetDomainStateInfo", is_optional=True)
        if why := replies.why_not_in_control(state):
            raise SourceError(why)
        lists = [
            self._call("GetGpuInfoList", attr=_ALL_GPUS),
            self._call("GetComputeNodeInfoList", is_optional=True),
            self._call("GetPartitionInfoList"),
        ]
        if not replies.domain_of(lists[0]):
            raise SourceError("it names no domain")
        return list(filter(None, [state, *lists]))

    def _call(self, method: str, is_optional: bool = False, **fields: int) -> Any:
        """None, if it is optional and the controller does not have it."""
        request_kind, reply_kind = (protocol.messages()[f"{method}{end}"] for end in ("Request", "Response"))
        context: dict[str, Any] = {} if method == protocol.HELLO else {"context": {}}
        call = self.channel.unary_unary(
            f"{protocol.SERVICE}/{method}", request_kind.SerializeToString, reply_kind.FromString
        )
        try:
            reply = call(request_kind(gateway_id=self.gateway_id, **context, **fields), timeout=self.params.timeout)
        except self.grpc.RpcError as error:
            if is_optional and error.code() is self.grpc.StatusCode.UNIMPLEMENTED:
                return None
            raise self._failure(method, error) from None
        if (outcome := replies.outcome(reply)) == replies.SUCCESS:
            return reply
        if is_optional and outcome == "not supported":
            return None
        if outcome == "version mismatch":
            outcome += (
                f"; it speaks {reply.major_version}.{reply.minor_version}, so try that as version="
                if method == protocol.HELLO
                else ""
            )
        raise (_PassingError if outcome in _PASSING else SourceError)(f"it answered {method} with {outcome}")

    def _failure(self, method: str, error: Any) -> SourceError:
        status, details = error.code(), printable(error.details() or "")
        if status is self.grpc.StatusCode.DEADLINE_EXCEEDED:
            return SourceError(f"no answer to {method} within {self.params.timeout:g} s")
        if re.search("handshake|certificate|verification|SSL|TLS", details, re.IGNORECASE):
            return SourceError(
                "TLS failed; check caFile and serverName, and whether it wants certFile or no TLS at all"
            )
        if status is not self.grpc.StatusCode.UNAVAILABLE:
            return SourceError(f"{method} failed with {status.name}")
        if re.search("refused|resolv|DNS|unreachable|No route", details, re.IGNORECASE):
            return _PassingError("it cannot be reached")
        return _PassingError(
            "it hung up; check whether it wants TLS (caFile), a certificate (certFile) or another version"
        )
