"""What the live providers of GCP, OCI, Nebius and Nscale do alike."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from topolabel.base.errors import InputError, SourceError
from topolabel.model import finding_codes as codes
from topolabel.model.findings import warning
from topolabel.model.readings import Reading
from topolabel.providers.clouds import listing
from topolabel.providers.clouds.naming import KnownNodes
from topolabel.providers.clouds.records import Cloud, CloudRecord
from topolabel.providers.clouds.switch_ids import PathParams
from topolabel.providers.request import ProviderRequest

_MAX_PAGES = 20_000


def read(known: KnownNodes, request: ProviderRequest, ask: Callable[[], Reading]) -> list[Reading]:
    if known.is_lost:
        return []
    return [*known.readings, *map(known.narrow, request.read_part("listing", lambda: [ask()]))]


def reading(
    cloud: Cloud, records: Sequence[CloudRecord], params: PathParams, advice: str, health: Iterable[CloudRecord] = ()
) -> Reading:
    """`health` makes its calls as it is gone through. `advice` is what to check if the listing is empty."""
    records, findings = list(records), []
    try:
        for record in health:
            records.append(record)
    except SourceError as error:
        findings.append(warning(codes.CLOUD_HEALTH_UNREAD, f"{error}. Its racks' health is not fully known."))
    found = listing.reading(cloud, records, params, cloud.title)
    if not found.nodes:
        raise SourceError(f"{cloud.title} lists no running instance; check {advice}")
    return replace(found, findings=[*found.findings, *findings])


def paged(title: str, page_at: Callable[[str | None], tuple[Any, str | None]]) -> Iterator[Any]:
    """Every item, or an error. `page_at` takes a token, and gives that page's items and the next token."""
    seen: set[str] = set()
    token = None
    while len(seen) < _MAX_PAGES:
        items, token = page_at(token)
        if not isinstance(items, list):
            raise SourceError(f"{title} answered with something that is not a listing; check the address")
        yield from items
        if not token:
            return
        if token in seen:
            break
        seen.add(token)
    raise SourceError(f"{title}'s listing does not end: its pages repeat")


def checked_name(provider: str, key: str, value: str, pattern: str = r"[A-Za-z0-9][A-Za-z0-9_-]*") -> str:
    """For a value that becomes part of an address, which a request to the service must not be able to steer."""
    if not re.fullmatch(pattern, value):
        raise InputError(f"{provider}: {key}: not a valid name")
    return value


def silence(sdk_logger: str) -> None:
    """An SDK logs the server's own words, which may quote a secret."""
    logger = logging.getLogger(sdk_logger)
    logger.handlers, logger.propagate = [logging.NullHandler()], False
