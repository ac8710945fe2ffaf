"""An access token for Compute Engine, from Google's own library."""

import os
import warnings
from functools import partial
from typing import Any

from topolabel.base import extras
from topolabel.base.errors import InputError, SourceError
from topolabel.providers.clouds import asking, credentials
from topolabel.providers.request import ProviderRequest

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]  # the only one that a federated identity can have
_TOKEN_URL = "https://oauth2.googleapis.com/token"


class GoogleLogin:
    def __init__(self, request: ProviderRequest, timeout: float) -> None:
        self._auth = extras.load("google.auth", "gcp")
        self._transport = partial(extras.load("google.auth.transport.requests", "gcp").Request(), timeout=timeout)
        asking.silence("google.auth")
        given = credentials.load(request)
        self.project = given.get("projectid")
        self._token = given.get("gcptoken") or given.get("token")
        self._account: Any = None
        if "clientemail" in given:
            self._account = _service_account(given, request)
        elif not self._token:
            self._token = os.environ.get("CLOUDSDK_AUTH_ACCESS_TOKEN", "").strip()
        if not (self._account or self._token):
            self._account, project = self._by_default()
            self.project = self.project or project

    def _by_default(self) -> Any:
        try:
            with warnings.catch_warnings(action="ignore"):  # of a user's login that has no quota project
                return self._auth.default(scopes=_SCOPES, request=self._transport)
        except (self._auth.exceptions.GoogleAuthError, ValueError, OSError, AttributeError):
            raise SourceError(
                "GCP: no credentials, or unreadable ones; set GOOGLE_APPLICATION_CREDENTIALS or credentialsPath, or "
                "use workload identity (on GKE, --provider labels --param preset=gke needs none)"
            ) from None

    @property
    def can_renew(self) -> bool:
        return self._account is not None

    def headers(self, renew: bool = False) -> dict[str, str]:
        if self._account and (renew or not self._account.valid):
            try:
                self._account.refresh(self._transport)
            except (self._auth.exceptions.GoogleAuthError, ValueError) as error:  # its text holds the server's reply
                cause = f"GCP gave no token for the credentials ({type(error).__name__}); check them, and the network"
                raise SourceError(cause) from None
        return {"Authorization": f"Bearer {self._account.token if self._account else self._token}"}


def _service_account(given: dict[str, str], request: ProviderRequest) -> Any:
    info = {
        "client_email": given["clientemail"],
        "private_key": given.get("privatekey", ""),
        "private_key_id": given.get("privatekeyid"),
        # A request to the service must not choose a host for it to call.
        "token_uri": _TOKEN_URL if request.credentials else given.get("tokenuri", _TOKEN_URL),
    }
    kind = extras.load("google.oauth2.service_account", "gcp").Credentials
    try:
        return kind.from_service_account_info(info, scopes=_SCOPES)
    except (ValueError, TypeError):
        raise InputError("the service account's private_key is not a PEM key", request.credentials_path) from None
