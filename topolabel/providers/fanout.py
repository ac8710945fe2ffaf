"""Splits the output of pdsh, clush, `clush -b` or dshbak into each host's own lines."""

import re

from topolabel import hostlist
from topolabel.errors import InputError

_BANNER = re.compile(r"^ *-{10,} *\n+ *([\w.\-\[\],]+)(?: \(\d+\))? *\n+ *-{10,} *$", re.MULTILINE)
_HOSTS = re.compile(r"[A-Za-z0-9_][\w.\-\[\],]*")
_TOOL = re.compile(r"(?:clush|pdsh(?:@\S+)?|pdcp)")
_TOOL_MESSAGE = re.compile(r"([\w.\-\[\],]+)(?: \(\d+\))?: (.*)")
_SSH_MESSAGE = re.compile(r"(?:connect to host|Could not resolve hostname) ([\w.\-]+)")
# What stands before ": " without being a host.
_NOT_HOSTS = frozenset(
    [
        "warning",
        "error",
        "note",
        "info",
        "ssh",
        "bash",
        "sh",
        "sudo",
        "srun",
        "nvidia-smi",
        "date",
        "title",
        "timestamp",
        "clusteruuid",
        "cliqueid",
        "state",
        "status",
        "summary",
        "bandwidth",
    ]
)


def by_host(text: str) -> tuple[dict[str, list[str]], list[str]]:
    """Each host's lines, in order, and the lines that have no host."""
    hosts: dict[str, list[str]] = {}
    rest: list[str] = []
    if "----------" in text and len(parts := _BANNER.split(text)) > 1:
        for names, body in zip(parts[1::2], parts[2::2], strict=True):
            lines = body.split("\n")
            own = [line for line in lines if not line.startswith(("clush: ", "pdsh@"))]
            for host in hostlist.expand(names):
                hosts.setdefault(host, []).extend(own)
        text = "\n".join([parts[0], *re.findall(r"^(?:clush: |pdsh@).*", text, re.MULTILINE)])
    for prefix, lines in _by_prefix(text, rest).items():
        name = prefix.strip()
        if _TOOL.fullmatch(name):
            for message in filter(None, map(_TOOL_MESSAGE.match, lines)):
                _add(hosts, message[1], [f"{name.partition('@')[0]}: {message[2]}"])
        elif name == "ssh":
            for line in lines:
                if unreachable := _SSH_MESSAGE.search(line):
                    _add(hosts, unreachable[1], [f"ssh: {line}"])
        elif _HOSTS.fullmatch(name) and not prefix.endswith(" ") and name.lower() not in _NOT_HOSTS:
            _add(hosts, name, lines)
        else:
            rest += [f"{prefix}: {line}" for line in lines]
    return hosts, rest


def _by_prefix(text: str, rest: list[str]) -> dict[str, list[str]]:
    prefixed: dict[str, list[str]] = {}
    last = None
    lines: list[str] = []
    for line in (text.replace(":\t", ": ") if "\t" in text else text).split("\n"):
        prefix, colon, body = line.partition(": ")
        if prefix == last and colon:
            lines.append(body)
        elif colon:
            last, lines = prefix, prefixed.setdefault(prefix, [])
            lines.append(body)
        elif line:
            rest.append(line)
    return prefixed


def _add(hosts: dict[str, list[str]], names: str, lines: list[str]) -> None:
    if names not in hosts and "[" not in names and "," not in names and "]" not in names:
        hosts[names] = lines
        return
    try:
        for host in hostlist.expand(names):
            hosts[host] = hosts.get(host, []) + lines
    except InputError:
        return  # brackets in a title or a prompt, not a host list
