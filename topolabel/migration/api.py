"""Whether Topograph's HTTP API is still needed, and how it is reached."""

from topolabel.migration.draft import SERVER, Draft
from topolabel.migration.engine import FILE_ENGINES
from topolabel.migration.layout import OldLayout, config_key
from topolabel.migration.old_values import Key, OldValues
from topolabel.migration.pods import text_map


def _routes(old: OldValues) -> list[Key]:
    return [(name,) for name in ("ingress", "gatewayAPI") if old.get((name, "enabled")) is True]


def is_needed(old: OldValues, layout: OldLayout) -> bool:
    """Topograph's own observer called the API too, but the controller needs none."""
    service_type = old.get((*layout.service, "type")) if layout.service else None
    is_exposed = bool(_routes(old)) or service_type not in (None, "", "ClusterIP")
    return is_exposed or layout.is_config_file or layout.engine.name in FILE_ENGINES


def carry(draft: Draft, layout: OldLayout, engine: str | None) -> None:
    old = draft.old
    if SERVER not in draft.components:
        text = "No HTTP API runs, since the controller needs none. If scripts call Topograph's, see docs/service.md."
        draft.changed(text, layout.service)
        return
    draft.put((SERVER, "noAuth"), True)
    draft.put((SERVER, "persistence", "enabled"), False)
    if engine in ("k8s", None):
        draft.put((SERVER, "mayLabel"), True)
    draft.to_do(
        "Point the API's callers at the Service topolabel-server. Like Topograph's it asks for no token, so whoever "
        "reaches it can use it. Set server.tokenSecret in place of server.noAuth once the callers can send one."
    )
    service = old.children(layout.service)
    if key := service.get("type"):
        if old.get(key) not in ("ClusterIP", "NodePort", "LoadBalancer"):
            raise old.error(key, "expected ClusterIP, NodePort or LoadBalancer")
        draft.put((SERVER, "service", "type"), old.get(key), key)
    if key := service.get("port") or old.first(("http", "port")):
        draft.put((SERVER, "service", "port"), old.typed(key, int), key)
    if annotations := text_map(draft, service.get("annotations")):
        draft.put((SERVER, "service", "annotations"), annotations, service["annotations"])
    if routes := _routes(old):
        draft.to_do("The chart has no Ingress or HTTPRoute. Write one for the Service topolabel-server.", *routes)
    if old.get(("http", "ssl")):
        text = "The chart serves plain HTTP. End TLS in front of the Service before any caller uses it."
        draft.to_do(text, ("http", "ssl"), config_key(old, "ssl"))
