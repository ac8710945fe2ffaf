"""The quarantine's mark, which stands in a Slurm node's Comment or in an annotation, beside any other text.

[topolabel 1 for:verdict state:failed fault:1767592800.25 noted:1767592921 ok:1767596400]
"""

import re

from topolabel.model.quarantine import Mark

_FORMAT = 1
_MARK = re.compile(rf" ?\[topolabel {_FORMAT}(?P<fields>(?: [a-z]+:[\w.-]+)*)\]")
_TIMES = {"fault": "fault_time", "noted": "fault_noted", "ok": "ok_since"}


def find(text: str) -> Mark | None:
    if not (found := _MARK.search(text)):
        return None
    fields = dict(field.split(":") for field in found["fields"].split())
    times = {
        name: float(fields[key])
        for key, name in _TIMES.items()
        if re.fullmatch(r"[0-9]{1,11}(\.[0-9]+)?", fields.get(key, ""))
    }
    return Mark(is_for_a_verdict=fields.get("for") == "verdict", state=fields.get("state"), **times)


def without(text: str) -> str:
    return _MARK.sub("", text).strip()


def put(text: str, mark: Mark | None) -> str:
    """In place of any that the text has."""
    if not mark:
        return without(text)
    fields = {"for": "verdict" if mark.is_for_a_verdict else None, "state": mark.state}
    fields |= {
        key: repr(time).removesuffix(".0") for key, name in _TIMES.items() if (time := getattr(mark, name)) is not None
    }
    listed = "".join(f" {key}:{value}" for key, value in fields.items() if value)
    return f"{without(text)} [topolabel {_FORMAT}{listed}]".lstrip()
