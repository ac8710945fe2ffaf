"""`--provider oci`. The SDK signs and sends, and hands over plain JSON."""

from collections.abc import Iterator
from typing import Any

from topolabel.base import extras
from topolabel.base.errors import InputError, SourceError
from topolabel.clients import http
from topolabel.model.readings import Reading
from topolabel.providers import api
from topolabel.providers.api import TlsParams
from topolabel.providers.clouds import asking, naming
from topolabel.providers.clouds.naming import CloudParams
from topolabel.providers.clouds.oci import login, replies
from topolabel.providers.clouds.records import CloudInstance, CloudRecord, value_at
from topolabel.providers.request import ProviderRequest

READS_IN_PARTS = True
_PAGE = 1000
_FIRST_PAUSE = 0.25  # seconds
_ADVICE = api.ADVICE | {404: "not found or not allowed; check the policy, the region and compartmentId"}


class Params(CloudParams, TlsParams):
    SAFE_IN_A_REQUEST = (*CloudParams.SAFE_IN_A_REQUEST, "compartmentId", "availabilityDomain", "health")

    compartment_id: str | None = None
    availability_domain: str | None = None
    health: bool = True
    url: str | None = None


class _OciRegion:
    def __init__(self, oci: Any, account: login.OracleLogin, region: str | None, params: Params, size: int) -> None:
        self.oci = oci
        self.client = _client(oci, account.signer, region, params)
        self.query = {"compartment_id": params.compartment_id or account.tenancy, "limit": size}
        if params.availability_domain:
            self.query["availability_domain"] = params.availability_domain

    def records(self, method: str) -> Iterator[CloudRecord]:
        return map(replies.record, asking.paged("OCI", lambda token: self._page(method, token)))

    def _page(self, method: str, token: str | None) -> tuple[Any, str | None]:
        try:
            response = getattr(self.client, method)(**self.query, **({"page": token} if token else {}))
        except self.oci.exceptions.ServiceError as error:
            advice = _ADVICE.get(error.status, "it failed")
            raise SourceError(f"OCI answered {method} with {error.status}: {advice}") from None
        except Exception as error:  # the SDK lets its HTTP libraries' errors through, and their text holds the request
            if "CERTIFICATE_VERIFY" in str(error):
                raise SourceError("OCI: its certificate is not trusted. Give --param caFile=FILE") from None
            origin = http.origin(self.client.base_client.endpoint)
            raise SourceError(f"OCI: no usable answer to {method} from {origin} ({type(error).__name__})") from None
        return value_at(response.data, "items"), response.next_page


def read(params: Params, request: ProviderRequest) -> list[Reading]:
    known = naming.find(params, request, "oci", needs_region=False)
    return asking.read(known, request, lambda: _ask(params, request))


def _ask(params: Params, request: ProviderRequest) -> Reading:
    oci = extras.load("oci", "oci")
    asking.silence("oci")
    account = login.find(oci, request)
    size = min(request.page_size or _PAGE, _PAGE)
    names: list[str | None] = [*sorted(set(params.region))] or [account.region]
    regions = [_OciRegion(oci, account, name, params, size) for name in names]
    hosts = [host for region in regions for host in region.records("list_compute_hosts")]
    asks_health = params.health and any(isinstance(host, CloudInstance) and host.rack for host in hosts)
    fabrics = (fabric for region in regions for fabric in region.records("list_compute_gpu_memory_fabrics"))
    return asking.reading(replies.OCI, hosts, params, "the region and compartmentId", fabrics if asks_health else ())


def _client(oci: Any, signer: Any, region: str | None, params: Params) -> Any:
    if params.url:
        endpoint = api.checked_url("OCI", params.url, params.allow_http)
    elif region:  # the SDK would take a region with a dot in it for a domain
        name = oci.regions.get_region_from_short_name(asking.checked_name("oci", "region", region))
        endpoint = oci.regions.endpoint_for(
            "compute", name, service_endpoint_template="https://iaas.{region}.{secondLevelDomain}"
        )
    else:
        raise InputError("oci: give --param region=us-ashburn-1, or a region in the credentials")
    retries = oci.retry.RetryStrategyBuilder(
        max_attempts=http.MAX_RETRIES + 1,
        total_elapsed_time_seconds=2 * params.timeout,
        retry_base_sleep_time_seconds=_FIRST_PAUSE,
        retry_max_wait_between_calls_seconds=16 * _FIRST_PAUSE,
        backoff_type=oci.retry.BACKOFF_FULL_JITTER_VALUE,
    )
    # The SDK wants a whole config even beside a signer, unless that is an instance's.
    unused = {"tenancy": "ocid1.tenancy.oc1..a", "user": "ocid1.user.oc1..a", "key_content": "-"}
    client = oci.core.ComputeClient(
        unused | {"fingerprint": ":".join(["00"] * 16), "region": "us-ashburn-1"},
        signer=signer,
        service_endpoint=endpoint,
        timeout=(min(params.timeout, 10), params.timeout),
        retry_strategy=retries.get_retry_strategy(),
        circuit_breaker_strategy=oci.circuit_breaker.NoCircuitBreakerStrategy(),
        skip_deserialization=True,
    )
    session = client.base_client.session
    session.max_redirects = 0
    session.trust_env = not (params.ca_file or params.insecure_skip_verify)  # or REQUESTS_CA_BUNDLE would win
    session.verify = False if params.insecure_skip_verify else params.ca_file or True
    session.cert = params.cert_file and (params.cert_file, params.key_file)
    return client
