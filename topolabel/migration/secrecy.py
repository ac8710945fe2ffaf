"""Tells what must not be printed. A false alarm costs only a note, so it errs on that side."""

import re
from typing import Any

from topolabel.migration.old_values import as_text

_SECRET_NAME = re.compile(r"secret|token|pass|pwd|key|credential|auth|bearer|cookie|private|signature|dsn", re.I)
_SECRET_FIELD = re.compile(r"(password|token|secret|(api|access|account|private)[_-]?key)$", re.I)
_PLAINLY_NO_SECRET = re.compile(r"true|false|(/[a-z0-9._-]+){2,}")
_SECRET_VALUE = re.compile(
    r"[^\s/:@]:[^\s/:@][^\s@]{0,200}@|://[^\s/@]{1,200}@"  # user:password@host
    r"|(?i:token|key|secret|password|signature|sig)\\?\"?\s?(=|\":)"  # in a query, in arguments or in JSON
    r"|-----BEGIN |\b(?i:bearer|basic) \S{8}|\bA[KS]IA[A-Z0-9]{16}|\beyJ[\w-]{8}"
)
_RANDOM_RUN = re.compile(r"[A-Za-z0-9+]{24,}")


def holds_secret(value: Any) -> bool:
    """For settings and volumes, where names such as `key` and `secretName` are harmless."""
    if isinstance(value, dict):
        is_named = any(_SECRET_FIELD.search(name) and isinstance(child, str) for name, child in value.items())
        return is_named or holds_secret(list(value.values()))
    if isinstance(value, list):
        return any(map(holds_secret, value))
    return isinstance(value, str) and bool(_SECRET_VALUE.search(value))


def is_secret(name: str, value: Any) -> bool:
    """For a variable or an annotation, which may be anything."""
    text = as_text(value)
    if _PLAINLY_NO_SECRET.fullmatch(text):
        return False
    looks_random = any(not run.isalpha() for run in _RANDOM_RUN.findall(text))
    return bool(_SECRET_NAME.search(name)) or holds_secret(text) or looks_random
