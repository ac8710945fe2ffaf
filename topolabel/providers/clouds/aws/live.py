"""`--provider aws`. It lists in pages, so a node whose instance has gone cannot fail the call."""

import os
from typing import Any, Literal

import boto3
from botocore import exceptions
from botocore.config import Config
from botocore.parsers import ResponseParserError

from topolabel.base.errors import InputError, SourceError
from topolabel.model.readings import Reading
from topolabel.providers.clouds import credentials, label_scheme, naming
from topolabel.providers.clouds.aws import replies
from topolabel.providers.clouds.naming import CloudParams, KnownNodes
from topolabel.providers.clouds.switch_ids import PathParams
from topolabel.providers.request import ProviderRequest

READS_IN_PARTS = True
_PAGE = 100
_ATTEMPTS = 7
_LABELS = "on EKS, --param source=labels needs no IAM role"
_FAILURES = {
    ("RequestLimitExceeded", "Throttling", "ThrottlingException", "RequestThrottled", "EC2ThrottledException"): (
        "throttled even after retries; try again later, or raise AWS_MAX_ATTEMPTS"
    ),
    ("UnauthorizedOperation", "AccessDenied", "AccessDeniedException", "Blocked", "OptInRequired"): (
        f"forbidden; allow ec2:{{call}} in the IAM policy ({_LABELS})"
    ),
    ("UnsupportedOperation", "Unsupported", "InvalidAction"): "unsupported in this region; check --param region",
    ("AuthFailure", "InvalidClientTokenId", "SignatureDoesNotMatch", "ExpiredToken", "RequestExpired"): (
        "bad credentials; renew them, and check them with `aws sts get-caller-identity`"
    ),
}


class Params(CloudParams):
    SAFE_IN_A_REQUEST = (*CloudParams.SAFE_IN_A_REQUEST, "source")

    source: Literal["auto", "api", "labels"] = "auto"
    url: str | None = None


def label_prefixes(params: Params) -> list[str]:
    """Every label key, or start of one, that `read` looks at."""
    return [*label_scheme.label_prefixes([label_scheme.EKS]), naming.REGION]


def read(params: Params, request: ProviderRequest) -> list[Reading]:
    saved = label_scheme.saved_nodes(request)
    if params.source == "labels" and params.cluster == "auto" and not saved:
        params = params.model_copy(update={"cluster": "kubernetes"})
    names = naming.find(params, request, "aws")
    if names.is_lost:
        return []
    labels = request.read_part("labels", lambda: [_from_labels(params, request, names)])
    if params.source == "labels":
        return [*names.readings, *labels]
    labels_will_do = params.source == "auto" and not saved and any(reading.nodes for reading in labels)
    listings = request.read_part("listing", lambda: _ask_ec2(params, request, names, labels_will_do))
    return [*names.readings, *labels, *map(names.narrow, listings)]


def _from_labels(params: Params, request: ProviderRequest, names: KnownNodes) -> Reading:
    nodes = request.cluster.nodes().values() if names.in_kubernetes else label_scheme.saved_nodes(request)
    scheme = label_scheme.EKS.model_copy(update={key: getattr(params, key) for key in PathParams.model_fields})
    return label_scheme.read([scheme], nodes, "topology.k8s.aws labels")


def _ask_ec2(params: Params, request: ProviderRequest, names: KnownNodes, labels_will_do: bool) -> list[Reading]:
    try:
        session = _session(request)
        if labels_will_do and session.get_credentials() is None:
            return []
        return [_from_api(session, params, request, names)]
    except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError, exceptions.ProfileNotFound):
        raise SourceError(f"AWS: no credentials, or incomplete ones; set up boto3's usual chain ({_LABELS})") from None
    except exceptions.InvalidRegionError:
        raise InputError("aws: region: not a region's name") from None
    except (exceptions.BotoCoreError, ValueError) as error:  # its text can hold a URL or a helper's output
        raise SourceError(
            f"AWS could not be asked ({type(error).__name__}); check the network, url and credentials"
        ) from None


def _session(request: ProviderRequest) -> Any:
    given = credentials.load(request)
    if given and not {"accesskeyid", "secretaccesskey"} <= given.keys():
        raise InputError("the credentials need accessKeyId and secretAccessKey", request.credentials_path)
    return boto3.Session(given.get("accesskeyid"), given.get("secretaccesskey"), given.get("token"))


def _regions(session: Any, params: Params, request: ProviderRequest, names: KnownNodes) -> list[str]:
    if regions := params.region or names.regions(request):
        return sorted(set(regions))
    if default := os.environ.get("AWS_REGION") or session.region_name:
        return [default]
    raise InputError(
        "aws: no region, and no Kubernetes node names one; give --param region=us-east-1, or set AWS_REGION"
    )


def _from_api(session: Any, params: Params, request: ProviderRequest, names: KnownNodes) -> Reading:
    regions = _regions(session, params, request, names)
    retries: dict[str, Any] = {"mode": "standard"}
    if "AWS_MAX_ATTEMPTS" not in os.environ:
        retries["total_max_attempts"] = _ATTEMPTS
    config = Config(retries=retries, connect_timeout=10, read_timeout=30)
    pages: list[replies.Page] = []
    for done, region in enumerate(regions):
        request.progress("Listing regions", done, len(regions))
        client = session.client("ec2", region_name=region, endpoint_url=params.url, config=config)
        size = min(request.page_size or _PAGE, _PAGE)
        pages += _pages(client, "describe_instance_topology", size)
        if names.need_addresses:
            pages += _pages(client, "describe_instances", 1000)
    return replies.reading(pages, "EC2", params)


def _pages(client: Any, method: str, size: int) -> list[replies.Page]:
    """Returns every page or fails, because the instances missing from a partial listing would seem to have gone."""
    call = client.meta.method_to_api_mapping[method]
    try:
        return list(client.get_paginator(method).paginate(PaginationConfig={"PageSize": size}))
    except exceptions.ClientError as error:
        code = str(error.response.get("Error", {}).get("Code"))[:60]
        advice = next((text for codes, text in _FAILURES.items() if code in codes), "failed; try again later")
        raise SourceError(f"AWS {call} in {client.meta.region_name} ({code}): {advice.format(call=call)}") from None
    except ResponseParserError:
        raise SourceError(f"AWS {call}: the answer is not EC2's; check --param url and any proxy") from None
