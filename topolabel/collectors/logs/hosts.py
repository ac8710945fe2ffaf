"""Which node a line is from."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

from topolabel.base import hostlist
from topolabel.base.errors import InputError
from topolabel.base.grouping import grouped
from topolabel.base.hostnames import short_name
from topolabel.collectors.logs.prefix import LogLine
from topolabel.collectors.logs.stream import Stream


def _shape(name: str) -> str:
    """The same for n01 and x17, but not for a container's id or a pod's name."""
    return re.sub(r"[0-9]+", "0", re.sub(r"[a-z]+", "a", short_name(name).casefold()))


class KnownHosts:
    def __init__(self, nodes: Collection[str], host_names: Mapping[str, str]) -> None:
        """`host_names` has, by node, the name that a host has where the scheduler calls it otherwise."""
        uses = Counter(host_names.values())
        named = {host: node for node, host in host_names.items() if uses[host] == 1} | {node: node for node in nodes}
        by_key = grouped(named, lambda name: short_name(name).casefold())
        self._nodes = {key: named[names[0]] for key, names in by_key.items() if len({named[n] for n in names}) == 1}
        self._nodes |= named
        self._shapes = set(map(_shape, named))

    def node(self, name: str) -> str | None:
        return self._nodes.get(name) or self._nodes.get(short_name(name).casefold())

    def can_be_named(self, node: str) -> bool:
        """A verdict puts its nodes into suggested commands, and a line can claim any text as its host."""
        return node in self._nodes or hostlist.is_host_name(node.replace(":", "0"))  # an IPv6 address has colons

    def spelled(self, name: str) -> list[str]:
        """A host, or each of a host list, as the scheduler spells it if it is known."""
        try:
            return [self.node(host) or host for host in hostlist.expand(name)]
        except InputError:
            return [name]

    def of_line(self, line: LogLine, stream: Stream, is_the_jobs_own: bool) -> list[str | None]:
        """The line's own word beats its file's. `clush -b` gives one line for several hosts."""
        for name in line.hosts[:1] if line.logs_host and line.hosts[0] != "localhost" else line.hosts:
            if node := self.node(name):
                return [node]
            if "[" in name or "," in name:
                return list(self.spelled(name))
        if line.hosts and self._is_another_machine(line, stream, is_the_jobs_own):
            return [line.hosts[0]]
        return [stream.host and (self.node(stream.host) or stream.host)]

    def _is_another_machine(self, line: LogLine, stream: Stream, is_the_jobs_own: bool) -> bool:
        name = line.hosts[0]
        if name == "localhost" or stream.host_has_another_name:
            return False
        if is_the_jobs_own:  # in a container, a job's process has a host name that the scheduler never saw
            return not stream.job and _shape(name) in self._shapes
        return line.logs_host or _shape(name) in self._shapes or (not stream.host and name[-1].isdigit())
