"""The engine parameters of Kueue's, KAI's, Volcano's and NFD's objects."""

import os

from pydantic import Field

from topolabel.base.settings import Settings
from topolabel.generators.objects import NAME_PATTERN


class ObjectParams(Settings):
    name: str = Field(default="topolabel", pattern=NAME_PATTERN)
    nfd_namespace: str | None = Field(default=None, pattern=NAME_PATTERN)
    cleanup: bool = True

    def namespace_of_nfd(self) -> str | None:
        return self.nfd_namespace or os.environ.get("NFD_NAMESPACE", "").strip() or None
