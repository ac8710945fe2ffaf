"""The annotation by which the service, which has the verdicts, tells the controller of a blamed node."""

import json
from typing import NamedTuple

from topolabel.base.errors import InputError
from topolabel.model.faults import Fault
from topolabel.store import migrations, records

MIGRATIONS: list[migrations.Step] = []


class StoredBlame(NamedTuple):
    fault: Fault
    reached: float  # when its verdict was


def dumps(blame: StoredBlame) -> str:
    data = {"format": migrations.current_format(MIGRATIONS), **records.to_data(blame)}
    return json.dumps(data, separators=(",", ":"))


def loads(text: str, node: str) -> StoredBlame:
    source = f"the blame on {node}"
    try:
        (blame,) = records.from_data(StoredBlame, [migrations.upgraded(json.loads(text), MIGRATIONS, "blame", source)])
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise InputError("it is damaged", source) from None
    return blame._replace(fault=blame.fault._replace(node=node))
