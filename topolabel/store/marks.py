"""The quarantine's mark, which stands in a Slurm node's Comment or in an annotation, beside any other text.

[topolabel 1 for:verdict state:failed fault:1767592800.25 noted:1767592921 ok:1767596400]
[topolabel 1 for:burn-in burnin:1767592800.25]
"""

import re

from topolabel.model.quarantine import Mark

_FORMAT = 1
_MARK = re.compile(rf" ?\[topolabel {_FORMAT}(?P<fields>(?: [a-z]+:[\w.-]+)*)\]")
_TIMES = {"fault": "fault_time", "noted": "fault_noted", "ok": "ok_since", "burnin": "burn_in_time"}


def find(text: str) -> Mark | None:
    """The last one, since a reason before it can quote a test's output."""
    if not (found := _MARK.findall(text)):
        return None
    fields = dict(field.split(":") for field in found[-1].split())
    times = {
        name: float(fields[key])
        for key, name in _TIMES.items()
        if re.fullmatch(r"[0-9]{1,11}(\.[0-9]+)?", fields.get(key, ""))
    }
    causes = fields.get("for", "").split(".")
    return Mark(
        is_for_a_verdict="verdict" in causes, is_for_a_burn_in="burn-in" in causes, state=fields.get("state"), **times
    )


def without(text: str) -> str:
    return _MARK.sub("", text).strip()


def put(text: str, mark: Mark | None) -> str:
    """In place of any that the text has."""
    if not mark:
        return without(text)
    causes = {"verdict": mark.is_for_a_verdict, "burn-in": mark.is_for_a_burn_in}
    fields = {"for": ".".join(cause for cause, holds in causes.items() if holds), "state": mark.state}
    fields |= {
        key: repr(time).removesuffix(".0") for key, name in _TIMES.items() if (time := getattr(mark, name)) is not None
    }
    listed = "".join(f" {key}:{value}" for key, value in fields.items() if value)
    return f"{without(text)} [topolabel {_FORMAT}{listed}]".lstrip()
