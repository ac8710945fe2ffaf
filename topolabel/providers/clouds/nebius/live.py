"""`--provider nebius`, through its SDK, over gRPC."""

import os
import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from topolabel import __version__
from topolabel.base import extras
from topolabel.base.errors import InputError, SourceError
from topolabel.base.settings import Duration
from topolabel.model.readings import Reading
from topolabel.providers import api
from topolabel.providers.clouds import asking, credentials, naming
from topolabel.providers.clouds.naming import CloudParams
from topolabel.providers.clouds.nebius import protocol, replies
from topolabel.providers.request import ProviderRequest

READS_IN_PARTS = True
_PAGE = 999
_ATTEMPTS = 3
_SERVICE_ACCOUNT = ("serviceAccountId", "publicKeyId", "privateKey")
_ADVICE = {
    "UNAUTHENTICATED": api.ADVICE[401],
    "PERMISSION_DENIED": api.ADVICE[403],
    "NOT_FOUND": "check projectId",
    "INVALID_ARGUMENT": "check projectId",
    "RESOURCE_EXHAUSTED": api.ADVICE[429],
    "UNAVAILABLE": "it is down, or cannot be reached",
    "DEADLINE_EXCEEDED": "no answer in time; check the network, url and caFile",
}


class Params(CloudParams):
    SAFE_IN_A_REQUEST = (*CloudParams.SAFE_IN_A_REQUEST, "projectId")

    project_id: str | None = None
    metadata_dir: str = "/mnt/cloud-metadata"  # where an instance finds its own token and project
    url: str | None = None
    ca_file: str | None = None
    allow_http: bool = False
    timeout: Duration = 60


def _load(module: str) -> Any:
    return extras.load(module, "nebius")


def read(params: Params, request: ProviderRequest) -> list[Reading]:
    known = naming.find(params, request, "nebius", needs_region=False)
    return asking.read(known, request, lambda: _ask(params, request))


def _ask(params: Params, request: ProviderRequest) -> Reading:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # or it writes its own lines to standard error
    compute = _load("nebius.api.nebius.compute.v1")
    asking.silence("nebius")
    given = credentials.load(request)
    project = params.project_id or given.get("projectid") or _metadata(params, "parent-id")
    if not project:
        raise InputError("nebius: give --param projectId=..., or projectId in the credentials")
    sdk = _load("nebius.sdk").SDK(
        credentials=_login(given, params, request), user_agent_prefix=f"topolabel/{__version__}", **_endpoint(params)
    )
    client = compute.InstanceServiceClient(sdk)
    query = partial(compute.ListInstancesRequest, parent_id=project, page_size=min(request.page_size or _PAGE, _PAGE))
    try:
        items = asking.paged("Nebius", lambda token: _page(client, query(page_token=token or ""), params.timeout))
        records = list(map(replies.record, items))
    finally:
        with suppress(Exception):  # the answer, or the first error, is what matters
            sdk.sync_close(timeout=5)
    return asking.reading(replies.NEBIUS, records, params, "projectId")


def _metadata(params: Params, name: str) -> str | None:
    try:
        return Path(params.metadata_dir, name).read_text(errors="replace").strip()
    except OSError:
        return None


def _login(given: dict[str, str], params: Params, request: ProviderRequest) -> Any:
    if "serviceaccountid" in given or "publickeyid" in given:
        return _service_account(given, request.credentials_path)
    variables = (os.environ.get(name, "").strip() for name in ("IAM_TOKEN", "NEBIUS_IAM_TOKEN"))
    token = given.get("nebiustoken") or given.get("token") or next(filter(None, variables), None)
    if token := token or _metadata(params, "token"):
        return token
    raise SourceError("Nebius: no credentials; give a service account in credentialsPath, or set IAM_TOKEN")


def _service_account(given: dict[str, str], file: str | None) -> Any:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    if missing := [key for key in _SERVICE_ACCOUNT if not given.get(key.lower())]:
        raise InputError(f"the credentials for nebius lack {', '.join(missing)}", file)
    try:
        key = load_pem_private_key(given["privatekey"].encode(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise InputError("privateKey is not a PEM key without a passphrase", file) from None
    kind = _load("nebius.base.service_account.service_account").ServiceAccount
    account = kind(key, given["publickeyid"], given["serviceaccountid"])
    return _load("nebius.base.service_account.static").Reader(account)


def _endpoint(params: Params) -> dict[str, Any]:
    """One address stands for every service, the token exchange too."""
    # A page holds each instance's cloud-init script, and can pass gRPC's usual limit of 4 MB.
    arguments: dict[str, Any] = {"options": [("grpc.max_receive_message_length", 128 << 20)]}
    if params.url:
        url = urlsplit(api.checked_url("Nebius", params.url, params.allow_http))
        address = url.netloc if url.port else f"{url.netloc}:443"
        arguments["resolver"] = _load("nebius.base.resolver").Constant(address)
        arguments["options"] += [(_load("nebius.base.options").INSECURE, url.scheme == "http")]
    if params.ca_file:
        try:
            arguments["tls_credentials"] = _load("grpc").ssl_channel_credentials(Path(params.ca_file).read_bytes())
        except OSError as error:
            raise InputError(f"cannot read it: {error.strerror}", params.ca_file) from None
    return arguments


def _page(client: Any, query: Any, timeout: float) -> tuple[Any, str | None]:
    call = client.request(
        "List",
        query,
        protocol.page_class(),
        timeout=timeout,
        per_retry_timeout=timeout,
        auth_timeout=timeout,
        retries=_ATTEMPTS,
        # Or a refused key would be tried in the background until the time is up.
        auth_options={"token_renew_report_error": "true"},
    )
    call.wait_for_ready = False  # or a wrong address or certificate would look like a slow server
    try:
        page = call.wait()
    except Exception as error:  # the SDK lets errors of many kinds through, and their text is the server's
        raise SourceError(f"Nebius could not list the instances: {_why(error)}") from None
    return list(map(protocol.as_the_cli_prints, page.items)), page.next_page_token


def _why(error: Exception) -> str:
    code = getattr(getattr(getattr(error, "status", None), "code", None), "name", type(error).__name__)
    if code == "UNAVAILABLE" and re.search("handshake|certificate", str(error), re.IGNORECASE):
        return "TLS failed. Give its authority with --param caFile=FILE"
    return f"{_ADVICE.get(code, 'it failed')} ({code})"
