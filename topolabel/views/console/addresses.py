"""Each thing's address is its name, so that a link still leads to it after the topology has changed."""

from urllib.parse import quote

from topolabel.model.cables import Cable


def cable_name(cable: Cable) -> str:
    """By the end nearer to the hosts, which stays when the cable is moved or is down."""
    if cable.node and cable.adapter:
        port = f".{cable.adapter_port}" if cable.adapter_port not in (None, 1) else ""
        return f"{cable.node}:{cable.adapter}{port}"
    if cable.switch and cable.port:
        return f"{cable.switch}:{cable.port}"
    return f"{cable.node or cable.peer_switch or cable.adapter or ''}:{cable.switch or ''}"


def _quoted(name: str) -> str:
    """As console.js does, since a saved page's ids must be the very same text."""
    return quote(name, safe=":@!'()*", errors="replace")


class Addresses:
    """Of the served pages. The kinds are racks, trays, cables, switches, verdicts and burn-ins."""

    is_served = True

    def of(self, kind: str, name: str) -> str | None:
        return f"/console/{kind}/{_quoted(name)}"


class SavedAddresses(Addresses):
    """A saved page holds every rack and tray, and nothing else to link to."""

    is_served = False

    def of(self, kind: str, name: str) -> str | None:
        return f"#{kind}/{_quoted(name)}" if kind in ("racks", "trays") else None
