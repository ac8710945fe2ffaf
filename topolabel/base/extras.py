"""Libraries that are too large for the base install."""

from importlib import import_module
from typing import Any

from topolabel.base.errors import InputError


def load(module: str, extra: str) -> Any:
    """The extra has the name of the provider that needs it."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(f"--provider {extra} needs an extra: pip install 'topolabel[{extra}]'") from None
