"""The links' error counters as they were last read, in the history's directory.

They change with every reading, so they are not in its entries.
"""

import json
from collections.abc import Sequence
from pathlib import Path

from topolabel.base import document
from topolabel.base.errors import InputError
from topolabel.model.link_reports import LinkReport
from topolabel.store import migrations, records

MIGRATIONS: list[migrations.Step] = []
FILE_NAME = ".link-counters"


def dumps(reports: Sequence[LinkReport]) -> str:
    data = {"format": migrations.current_format(MIGRATIONS), "reports": list(map(records.to_data, reports))}
    return json.dumps(data, default=str)


def load(file: Path) -> list[LinkReport]:
    """Without a good file there is nothing to compare with, which the next judgement says."""
    try:
        data = migrations.upgraded(json.loads(document.load(str(file)).text), MIGRATIONS, "counters", str(file))
        return records.from_data(LinkReport, data["reports"])
    except (InputError, ValueError, LookupError, TypeError, AttributeError):
        return []
