"""Which of today's cables is which of an earlier list's, or of a plan's."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass

from topolabel.base.grouping import grouped
from topolabel.base.hostnames import short_name
from topolabel.model.cables import Cable

CablePair = tuple[Cable, Cable]  # as it was, and as it is
# What two cables must share to be the same one. A cable that gives None cannot be matched that way.
Identity = Callable[[Cable], Hashable | None]


@dataclass(frozen=True, slots=True)
class Comparison:
    in_place: list[CablePair]
    moved: list[CablePair]
    gone: list[Cable]
    new: list[Cable]
    renamed_switches: dict[str, str]  # old name -> new name; the old cables above already have the new one


def compare(old: Sequence[Cable], new: Sequence[Cable]) -> Comparison:
    if not old:
        return Comparison(in_place=[], moved=[], gone=[], new=list(new), renamed_switches={})
    renamed = _renamed_switches(old, new)
    gone, came = [_with_switch_names(cable, renamed) for cable in old], list(new)
    pairs: list[CablePair] = []
    for old_identity, new_identity in _IDENTITIES:
        matched, gone, came = _match(gone, came, old_identity, new_identity)
        pairs += matched
    by_place = grouped(pairs, lambda pair: _is_in_place(*pair))
    return Comparison(
        in_place=by_place.get(True, []), moved=by_place.get(False, []), gone=gone, new=came, renamed_switches=renamed
    )


def host_key(node: str | None) -> str | None:
    """A plan may spell a host with its domain, or in another case."""
    return short_name(node).casefold() if node else None


def _if_known(*parts: Hashable | None) -> Hashable | None:
    return None if None in parts else parts


def _switch_port(cable: Cable) -> Hashable | None:
    return _if_known(cable.switch, cable.port)


def _peer_port(cable: Cable) -> Hashable | None:
    return _if_known(cable.peer_switch, cable.peer_port)


def _both_ends(cable: Cable) -> Hashable | None:
    if cable.peer_switch:
        return frozenset({(cable.switch, cable.port), (cable.peer_switch, cable.peer_port)})
    return _if_known(_device(cable), _switch_port(cable))


def _both_ports(cable: Cable) -> Hashable | None:
    return _both_ends(cable) if cable.peer_switch else _if_known(_both_ends(cable), cable.adapter_port)


def _device(cable: Cable) -> Hashable | None:
    return _if_known(host_key(cable.node), cable.adapter)


def _adapter_guid(cable: Cable) -> Hashable | None:
    return _if_known(cable.adapter_guid, cable.adapter_port)


def _host_on_port(cable: Cable) -> Hashable | None:
    return _if_known(host_key(cable.node), _switch_port(cable))


def _adapters_port(cable: Cable) -> Hashable | None:
    return None if cable.peer_switch else _switch_port(cable)


def _nameless_adapters_port(cable: Cable) -> Hashable | None:
    return None if cable.node else _adapters_port(cable)


def _host_on_switch(cable: Cable) -> Hashable | None:
    return _if_known(host_key(cable.node), cable.switch)


def _host(cable: Cable) -> Hashable | None:
    return host_key(cable.node)


def _host_without_adapter(cable: Cable) -> Hashable | None:
    return None if cable.adapter else _host(cable)


def _both_switches(cable: Cable) -> Hashable | None:
    return frozenset({cable.switch, cable.peer_switch}) if cable.peer_switch else None


def _uplinks_lower_port(cable: Cable) -> Hashable | None:
    return _switch_port(cable) if cable.peer_switch else None


# Tried in this order, each on the cables that are still unmatched. The first of a pair is for the old cable.
_IDENTITIES: list[tuple[Identity, Identity]] = [
    (_both_ports, _both_ports),
    (_adapter_guid, _adapter_guid),  # its host was renamed, or has not yet set its description
    (_both_ends, _both_ends),  # a plan does not say which of an adapter's ports it means
    (_device, _device),
    (_host_on_port, _host_on_port),  # the adapter was replaced, and its device renamed
    (_adapters_port, _nameless_adapters_port),
    (_nameless_adapters_port, _adapters_port),
    (_host_on_switch, _host_on_switch),
    (_host_without_adapter, _host),  # a plan need not name adapters
    (_uplinks_lower_port, _uplinks_lower_port),
    (_uplinks_lower_port, _peer_port),  # a plan may list a cable from either end
    (_peer_port, _uplinks_lower_port),
    (_peer_port, _peer_port),
    (_both_switches, _both_switches),
]


def _match(
    old: list[Cable], new: list[Cable], old_identity: Identity, new_identity: Identity
) -> tuple[list[CablePair], list[Cable], list[Cable]]:
    """The pairs, and what is left of each list."""
    waiting = grouped(reversed(range(len(new))), lambda position: new_identity(new[position]))
    waiting.pop(None, None)
    pairs, unmatched, taken = [], [], set()
    for cable in old:
        if candidates := waiting.get(old_identity(cable)):
            position = candidates.pop()
            taken.add(position)
            pairs.append((cable, new[position]))
        else:
            unmatched.append(cable)
    return pairs, unmatched, [cable for position, cable in enumerate(new) if position not in taken]


def _is_in_place(old: Cable, new: Cable) -> bool:
    """A plan may leave ports out."""
    ends = [(new.switch, new.port), (new.peer_switch, new.peer_port)]
    return all(
        any(switch == actual_switch and port in (None, actual_port) for actual_switch, actual_port in ends)
        for switch, port in ((old.switch, old.port), (old.peer_switch, old.peer_port))
        if switch
    )


def switch_names(cables: Sequence[Cable]) -> set[str]:
    return {name for cable in cables for name in (cable.switch, cable.peer_switch) if name}


def _renamed_switches(old: Sequence[Cable], new: Sequence[Cable]) -> dict[str, str]:
    """A name that is gone and a name that is new are one switch if most of their ports lead to the same places."""
    old_names, new_names = switch_names(old), switch_names(new)
    gone, came = old_names - new_names, new_names - old_names
    by_folded_name = {name.casefold(): name for name in new_names}
    renamed = {name: by_folded_name[name.casefold()] for name in gone if name.casefold() in by_folded_name}
    # Leaves are told by their hosts, and then each tier by the one below it.
    while (gone := gone - renamed.keys()) and (came := came - set(renamed.values())):
        now_at = {far_end: switch for switch, far_end in _far_ends(new) if switch in came}
        ends = [end for end in _far_ends([_with_switch_names(cable, renamed) for cable in old]) if end[0] in gone]
        # A cable to another switch whose new name is not known yet is no evidence either way.
        telling = [(switch, far_end) for switch, far_end in ends if far_end[1] not in gone]
        ports = Counter(switch for switch, _ in telling)
        votes = Counter((switch, now_at[far_end]) for switch, far_end in telling if far_end in now_at)
        if not (found := {was: now for (was, now), count in votes.items() if 2 * count > ports[was]}):
            break
        renamed |= found
    return renamed


def _far_ends(cables: Sequence[Cable]) -> Iterator[tuple[str, tuple[int | None, str | None, str | int | None]]]:
    """Each switch, with one of its ports and where that leads."""
    for cable in cables:
        if cable.switch and cable.peer_switch:
            yield cable.switch, (cable.port, cable.peer_switch, cable.peer_port)
            yield cable.peer_switch, (cable.peer_port, cable.switch, cable.port)
        elif cable.switch:
            yield cable.switch, (cable.port, host_key(cable.node), cable.adapter)


def _with_switch_names(cable: Cable, renamed: dict[str, str]) -> Cable:
    if cable.switch not in renamed and cable.peer_switch not in renamed:
        return cable
    return cable._replace(
        switch=renamed.get(cable.switch or "", cable.switch),
        peer_switch=renamed.get(cable.peer_switch or "", cable.peer_switch),
    )
