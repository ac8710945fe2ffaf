"""Saved replies of GCP, OCI, Nebius and Nscale, and their CLIs' output, in one file or in several."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

from topolabel.base.errors import InputError
from topolabel.model import finding_codes as codes
from topolabel.model.findings import warning
from topolabel.model.readings import Reading, Trust
from topolabel.providers.clouds import listing
from topolabel.providers.clouds.gcp.replies import GCP
from topolabel.providers.clouds.nebius.replies import NEBIUS
from topolabel.providers.clouds.nscale.replies import NSCALE
from topolabel.providers.clouds.oci.replies import OCI
from topolabel.providers.clouds.records import Cloud, CloudInstance, CloudRecord, SpareHost, text_at, value_at
from topolabel.providers.clouds.switch_ids import PathParams
from topolabel.providers.saved_file import SavedFile

_CLOUDS = (GCP, OCI, NEBIUS, NSCALE)
_KINDS = {kind.__name__: kind for kind in get_args(CloudRecord)}
_NEXT_PAGE_KEYS = ("nextPageToken", "next_page_token", "opc-next-page")


def recognises(file: SavedFile) -> bool:
    return _cloud_of(file) is not None


def _cloud_of(file: SavedFile) -> Cloud | None:
    replies = file.values or ()
    return next((cloud for cloud in _CLOUDS for reply in replies if cloud.saved_items(reply) is not None), None)


def read_saved(file: SavedFile) -> list[Reading]:
    cloud = _cloud_of(file)
    assert cloud
    pages = []
    for number, reply in enumerate(file.values or (), 1):
        items = cloud.saved_items(reply)
        if items is None and not _is_empty(reply):
            raise InputError(f"its reply {number} is an error, or not one of {cloud.title}'s listings; save it again")
        records = list(map(cloud.record, items or ()))
        lists_instances = not records or any(isinstance(each, CloudInstance | SpareHost) for each in records)
        pages.append(
            {
                "records": [(type(each).__name__, each._asdict()) for each in records],
                "is_last": lists_instances and not any(text_at(reply, key) for key in _NEXT_PAGE_KEYS),
            }
        )
    return [Reading(source=file.document.name, trust=Trust.API, unjoined={cloud.title: pages})]


def _is_empty(reply: Any) -> bool:
    return reply == {} or [] in (value_at(reply, "items"), value_at(reply, "data"), value_at(reply, "data", "items"))


def join(readings: Sequence[Reading]) -> list[Reading]:
    """One file may hold a page of the instances, and another their names or their racks' health."""
    joined = [each for each in readings if not any(cloud.title in each.unjoined for cloud in _CLOUDS)]
    for cloud in _CLOUDS:
        if own := [each for each in readings if cloud.title in each.unjoined]:
            joined.append(_reading(cloud, own))
    return joined


def _reading(cloud: Cloud, files: Sequence[Reading]) -> Reading:
    pages = [page for file in files for page in file.unjoined[cloud.title]]
    records = [_KINDS[kind](**fields) for page in pages for kind, fields in page["records"]]
    source = min(file.source for file in files)
    found = listing.reading(cloud, records, PathParams(), source)
    if not found.nodes:
        raise InputError(f"it tells of no running instance; save {cloud.title}'s listing of them beside it", source)
    if any(page["is_last"] for page in pages):
        return found
    message = f"{source}: each saved page of {cloud.title}'s listing points to another, so the last one is missing."
    return replace(found, findings=[*found.findings, warning(codes.PARTIAL_LISTING, message)])
