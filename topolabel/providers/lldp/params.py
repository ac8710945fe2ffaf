"""The choice of interfaces, under Topograph's names."""

import re
from fnmatch import fnmatchcase

from topolabel.base.settings import CommaList, Settings
from topolabel.model.neighbours import NeighbourTable


class InterfaceParams(Settings):
    interfaces: CommaList = ()
    interface_regex: re.Pattern[str] | None = None

    def narrowed(self, table: NeighbourTable) -> NeighbourTable:
        if not (self.interfaces or self.interface_regex):
            return table
        chosen = tuple(each for each in table.neighbours if self._chooses(each.interface))
        return table._replace(neighbours=chosen, is_chosen=True)

    def _chooses(self, interface: str) -> bool:
        if self.interface_regex and self.interface_regex.search(interface):
            return True
        return any(fnmatchcase(interface, pattern) for pattern in self.interfaces)
