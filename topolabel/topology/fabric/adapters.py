"""Which host an adapter is in. Its description usually says: `a02-c01 mlx5_0`.

An adapter that no host has named keeps its maker's text, such as `MT4129 ConnectX7   Mellanox Technologies`. That is
told from a host's name by its shape, and by how many adapters have it, so it may be any maker's.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, cached_property, lru_cache

from topolabel.base import hostlist
from topolabel.model.cables import NO_GUID, Port
from topolabel.topology.fabric import name_map

SHARP_NODE = "Aggregation Node"  # inside a switch, so neither a host nor at the end of a cable
_DEVICE = re.compile(r"(?=.*[0-9])[a-z][\w.:-]*+|HCA-[0-9]+")
_PLACEHOLDER = re.compile(r"localhost(?:\..*)?|MT[0-9]{4,5}|(?:mlx[0-9]_|hfi[0-9]_|HCA-)[0-9]+|unknown")
_BRAND_OR_PART_NUMBER = re.compile(r".*[a-z][A-Z].*|[A-Z]{2,4}[0-9]{4,5}(?:[A-Z-][\w-]*)?")
_IMAGE = re.compile(r"[^0-9]*|(?:ubuntu|rocky|rhel|debian|centos|sles|alma(?:linux)?)-?[0-9.]+")
_DIGIT = re.compile(r"[0-9]")
_MOST_ADAPTERS = 32  # in one host


class HostNamer:
    def __init__(self, adapters: Sequence[Port], guid_names: Mapping[str, str]) -> None:
        # A map that was made from a scan repeats the makers' texts too.
        self._hosts_by_guid = {
            guid: name.partition(" ")[0]
            for guid, name in guid_names.items()
            if name_map.is_one_word(name) or may_name_a_host(name)
        }
        self._adapters = adapters
        self._before_a_device = cache(self._host_before_a_device)
        self._in_free_text = cache(self._host_in_free_text)

    def host_of(self, adapter: Port) -> str | None:
        if self._hosts_by_guid and (mapped := name_map.name_of(adapter, self._hosts_by_guid)):
            return mapped
        word, _, rest = adapter.peer_description.partition(" ")
        return self._before_a_device(word) if _is_a_device(rest) else self._in_free_text(adapter.peer_description)

    def _host_before_a_device(self, word: str) -> str | None:
        """A name such as `golden` or `ubuntu2404` is real when one machine has it and an image's when several do."""
        if not _is_a_name(word):
            return None
        return None if _IMAGE.fullmatch(word) and word in self._cloned else word

    def _host_in_free_text(self, description: str) -> str | None:
        word, _, rest = description.partition(" ")
        if not may_name_a_host(description):
            return None
        uses = self._uses[description]
        if uses == 1:
            return word
        if uses > _MOST_ADAPTERS or not _is_spelled_like_a_host(word) or (rest.strip() and not word.islower()):
            return None
        return self._host_before_a_device(word)

    @cached_property
    def _uses(self) -> Counter[str]:
        """How many adapters have each description."""
        return Counter({port.peer: port.peer_description for port in self._adapters}.values())

    @cached_property
    def _cloned(self) -> set[str]:
        """The names of several machines: two adapters with one description are in two hosts."""
        most: dict[str, int] = {}
        for description, uses in self._uses.items():
            if may_name_a_host(description):
                word = description.partition(" ")[0]
                most[word] = max(uses, most.get(word, 0))
        repeated = {word for word, uses in most.items() if uses > 1}
        if len(repeated) > 1 and 2 * len(repeated) > len(most):  # the site gives all of a host's adapters one text
            return {word for word in repeated if most[word] > _MOST_ADAPTERS}
        return repeated


def may_name_a_host(description: str) -> bool:
    """Judged alone. Before a device's name any word may be a host's; before other text, it must look like one."""
    word, _, rest = description.partition(" ")
    if not _is_a_name(word):
        return False
    return not rest.strip() or _is_a_device(rest) or _is_spelled_like_a_host(word)


def device_of(adapter: Port) -> str | None:
    rest = adapter.peer_description.partition(" ")[2]
    return rest.strip() or None if _is_a_device(rest) or may_name_a_host(adapter.peer_description) else None


def host_and_device(description: str) -> tuple[str | None, str | None]:
    """Judged alone, for an adapter that no scan has."""
    if not may_name_a_host(description):
        return None, None
    host, _, rest = description.partition(" ")
    return host, rest.strip() if _is_a_device(rest) else None


def guid_of(adapter: Port) -> str | None:
    return None if adapter.peer.startswith(NO_GUID) else f"0x{adapter.peer.removeprefix('H-')}"


@lru_cache(maxsize=256)
def _is_a_device(text: str) -> bool:
    return _DEVICE.fullmatch(text.strip()) is not None


def _is_a_name(word: str) -> bool:
    return hostlist.is_host_name(word) and not _PLACEHOLDER.fullmatch(word)


def _is_spelled_like_a_host(word: str) -> bool:
    """In lower case or numbered, unlike `Acme`, `ConnectX-7` or `QLE7340`."""
    return word.islower() or bool(_DIGIT.search(word) and not _BRAND_OR_PART_NUMBER.fullmatch(word))
