"""A fabric manager's secrets."""

import os
from collections.abc import Sequence

from topolabel.providers.clouds import credentials
from topolabel.providers.request import ProviderRequest


def secrets(prefix: str, keys: Sequence[str], request: ProviderRequest) -> dict[str, str]:
    """From the credentials file, else from variables such as UFM_TOKEN. The two are never mixed.

    In a file that several providers share, `ufmToken` is for one of them and `token` for any.
    """
    given = credentials.load(request)
    places = (
        {key: given.get(f"{prefix.lower()}{key}", "") for key in keys},
        {key: given.get(key, "") for key in keys},
        {key: os.environ.get(f"{prefix}_{key.upper()}", "").strip() for key in keys},
    )
    found = next((place for place in places if any(place.values())), {})
    return {key: value for key, value in found.items() if value}
