"""The annotation by which the service, which has the database, tells the controller of a node's faults."""

import json
from typing import NamedTuple

from topolabel.base.clock import stamp
from topolabel.base.errors import InputError
from topolabel.model.burn_in_record import BurnInRecord
from topolabel.model.faults import Fault
from topolabel.store import migrations, records

MIGRATIONS: list[migrations.Step] = []


class StoredBlame(NamedTuple):
    fault: Fault | None = None  # the latest for which a verdict blames it
    reached: float = 0  # when that verdict was
    burn_in: BurnInRecord | None = None


def dumps(blame: StoredBlame) -> str:
    data = {"format": migrations.current_format(MIGRATIONS), **records.to_data(blame)}
    return json.dumps(data, separators=(",", ":"))


def loads(text: str, node: str) -> StoredBlame:
    source = f"the blame on {node}"
    try:
        (blame,) = records.from_data(StoredBlame, [migrations.upgraded(json.loads(text), MIGRATIONS, "blame", source)])
        if blame.burn_in:
            for time in (*blame.burn_in.passes.values(), *(fault.time for fault in blame.burn_in.failures)):
                stamp(time)  # fails for a number that is no date
    except (ValueError, TypeError, AttributeError, RecursionError, OverflowError, OSError):
        raise InputError("it is damaged", source) from None
    if not (blame.fault or blame.burn_in):
        raise InputError("it is damaged", source)
    return blame._replace(fault=blame.fault._replace(node=node)) if blame.fault else blame
