"""Who signs the requests to OCI."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from topolabel.base.errors import InputError, SourceError
from topolabel.providers.clouds import credentials
from topolabel.providers.request import ProviderRequest

_API_KEY = ("tenancyId", "userId", "fingerprint", "privateKey")


class OracleLogin(NamedTuple):
    signer: Any
    tenancy: str
    region: str | None


def find(oci: Any, request: ProviderRequest) -> OracleLogin:
    """The first of these: the given API key, the CLI's config file, this instance's own principal.

    The SDK's errors are of many kinds, and their text may quote a key, so none is passed on.
    """
    given = credentials.load(request)
    if any(key.lower() in given for key in _API_KEY):
        return _from_api_key(oci, given, request.credentials_path)
    file = os.environ.get("OCI_CONFIG_FILE") or os.environ.get("OCI_CLI_CONFIG_FILE") or "~/.oci/config"
    found = _from_config(oci, file) if Path(file).expanduser().exists() else _from_instance(oci)
    return found._replace(region=given.get("region") or found.region)


def _from_api_key(oci: Any, given: dict[str, str], file: str | None) -> OracleLogin:
    if missing := [key for key in _API_KEY if not given.get(key.lower())]:
        raise InputError(f"the credentials for oci lack {', '.join(missing)}", file)
    tenancy, user, fingerprint, key = (given[key.lower()] for key in _API_KEY)
    try:
        signer = oci.Signer(tenancy, user, fingerprint, None, given.get("passphrase") or None, key)
    except Exception:
        raise InputError("privateKey is not a PEM key, or its passphrase is wrong", file) from None
    return OracleLogin(signer=signer, tenancy=tenancy, region=given.get("region"))


def _from_config(oci: Any, file: str) -> OracleLogin:
    try:
        config = oci.config.from_file(file, os.environ.get("OCI_CLI_PROFILE") or "DEFAULT")
        signer = oci.Signer.from_config(config)
    except Exception as error:
        raise InputError(f"it holds no usable API key ({type(error).__name__})", file) from None
    return OracleLogin(signer=signer, tenancy=config["tenancy"], region=config.get("region"))


def _from_instance(oci: Any) -> OracleLogin:
    once = oci.retry.NoneRetryStrategy()  # off OCI, the default would try for minutes
    try:
        signer = oci.auth.signers.InstancePrincipalsSecurityTokenSigner(
            retry_strategy=once, federation_client_retry_strategy=once
        )
    except Exception:
        raise SourceError(
            "OCI: no credentials; give an API key in credentialsPath or ~/.oci/config, or run on an instance that has "
            "a principal (on OKE, --provider labels --param preset=oke needs none)"
        ) from None
    return OracleLogin(signer=signer, tenancy=signer.tenancy_id, region=signer.region)
