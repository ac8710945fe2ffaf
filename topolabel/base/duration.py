"""Lengths of time as Go tools write them: 30s, 10m, 1h30m, and also 2d or 4w. A bare number is seconds."""

import re

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_PART = r"([0-9]{1,9}(?:\.[0-9]+)?)(ms|s|m|h|d|w)"


def seconds(text: str) -> float:
    text = text.strip().lower()
    if re.fullmatch(r"[0-9.]+", text):
        text += "s"
    if not re.fullmatch(f"(?:{_PART})+", text):
        raise ValueError(f"{text!r} is not a duration; write it as 30s, 10m or 1h30m")
    return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_PART, text))
