"""EC2's replies, from boto3 or saved from the AWS CLI.

DescribeInstanceTopology, then DescribeInstances:

    {"Instances": [{"InstanceId": "i-0a1b2c3d", "NetworkNodes": ["nn-top", "nn-leaf"], "CapacityBlockId": "cr-01"}]}
    {"Reservations": [{"Instances": [{"InstanceId": "i-0a1b2c3d", "PrivateIpAddress": "10.0.0.7", "VpcId": "vpc-01",
                                      "State": {"Name": "running"}}]}]}
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from topolabel.base.errors import InputError
from topolabel.model import finding_codes as codes
from topolabel.model.findings import warning
from topolabel.model.nodes import Node, rack_scale_product
from topolabel.model.readings import Aspect, Reading, Trust
from topolabel.providers.clouds import switch_ids
from topolabel.providers.clouds.switch_ids import PathParams
from topolabel.providers.saved_file import SavedFile

COVERS = frozenset({Aspect.SWITCHES, Aspect.RESERVATION})
Page = Mapping[str, Any]


def _text(value: Any) -> str | None:
    if not isinstance(value, str | None):
        raise TypeError
    return None if value in ("", "null", "None") else value


def reading(pages: Sequence[Page], source: str, params: PathParams) -> Reading:
    """From the pages of both calls. DescribeInstances' CapacityBlockId is not read: on a P5 it is no NVLink domain."""
    listed = {_instance_id(item): item for page in pages for item in page.get("Instances") or ()}
    described = {
        _instance_id(item): item
        for page in pages
        for reservation in page.get("Reservations") or ()
        for item in reservation["Instances"]
    }
    addresses = {name: own for name, item in described.items() if (own := _text(item.get("PrivateIpAddress")))}
    without_switches = Reading(
        source=source,
        trust=Trust.API,
        covers=COVERS,
        nodes=[_node(name, item) for name, item in listed.items()],
        instance_addresses=addresses,
        instance_networks={name: own for name, item in described.items() if (own := _text(item.get("VpcId")))},
        stopped_instances=[name for name in addresses if not _is_running(described[name])],
    )
    layers = {name: _layers(item.get("NetworkNodes") or []) for name, item in listed.items()}
    return switch_ids.with_switches(without_switches, layers, params, top_first=True)


def _instance_id(item: Page) -> str:
    if not (name := _text(item["InstanceId"])):
        raise TypeError
    return name


def _node(name: str, item: Page) -> Node:
    product = rack_scale_product(_text(item.get("InstanceType")))
    return Node(name, reservation=_text(item.get("CapacityBlockId")), instance_id=name, product=product)


def _layers(network_nodes: Any) -> list[str | None]:
    """`NetworkNodes` is top first, of any depth, and empty for an instance that has only just started."""
    if isinstance(network_nodes, list):
        return [_text(layer) for layer in network_nodes]
    if _text(network_nodes):
        raise TypeError
    return []  # saved YAML is read as text, so a null arrives as "null"


def _is_running(item: Page) -> bool:
    """A query may have left the state out, or kept only its name."""
    state = item.get("State")
    return _text(state.get("Name") if isinstance(state, dict) else state) in (None, "running")


def recognises(file: SavedFile) -> bool:
    listed = file.first_object.get("Instances")
    # A query may keep this key and rename the rest.
    is_reshaped = "nn-" in file.head and "NetworkNodes" not in file.head and bool(listed)
    return ("Instances" in file.first_object and not is_reshaped) or "Reservations" in file.first_object


def read_saved(file: SavedFile) -> list[Reading]:
    return [read_pages(file.values or [], file.document.name)]


def read_pages(pages: list[Any], file: str) -> Reading:
    try:
        listing = reading(pages, file, PathParams())
    except (KeyError, TypeError, AttributeError):
        raise InputError(
            "not the AWS CLI's own output: each instance needs an InstanceId, and text values", file
        ) from None
    findings = list(listing.findings)
    if pages[-1].get("NextToken") not in (None, "", "null"):
        message = (
            f"{file} has a NextToken, so it is one page of several. Save it again without --max-items or --no-paginate."
        )
        findings.append(warning(codes.PARTIAL_LISTING, message))
    return replace(listing, covers=COVERS if listing.nodes else frozenset(), findings=findings)
