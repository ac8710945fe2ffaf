"""The whole move, one step after another."""

from topolabel.base.errors import InputError
from topolabel.migration import api, engine, environment, labels, leftovers, pods, provider
from topolabel.migration import layout as layouts
from topolabel.migration.draft import CONTROLLER, SERVER, Draft
from topolabel.migration.layout import OldLayout
from topolabel.migration.old_values import OldValues
from topolabel.migration.parameters import MovedParams
from topolabel.operations.config import Config


def migrate(old: OldValues) -> Draft:
    layout = layouts.of(old)
    draft = Draft(old=old, components=_components(old, layout))
    draft.to_do("Build topolabel's image and set image.name. The chart needs Kubernetes 1.30 (docs/chart.md).")
    draft.put_in_pods("enabled", True)
    # Topograph's chart has a default engine. Its config file has none, and leaves the choice to each request.
    engine_name = layout.engine.name or (None if layout.is_config_file else "k8s")
    engine_params = engine.read_params(draft, layout.engine)
    provider_name = provider.carry(draft, layout.provider) if layout.provider.name else None
    if engine_name in ("k8s", None):
        labels.keep_keys(draft, layout, engine_params)
    pods.carry_main(draft)
    engine.carry(draft, engine_name, layout.engine.key, engine_params)
    _carry_config(draft)
    environment.carry_credentials(draft, provider_name)
    environment.carry_variables(draft)
    if CONTROLLER in draft.components:
        scans_fabric, reads_lldp = provider_name == provider.IN_CLUSTER_SCAN, provider_name == provider.AGENTS_LLDP
        pods.carry_broker(draft, layout.broker, scans_fabric, reads_lldp)
        labels.say_what_changes(draft, layout.provider.name, engine_name)
    else:
        draft.put(("agent", "enabled"), False)
        draft.changed("No provider is named, so only the server runs. A request that names none gets dra.")
    api.carry(draft, layout, engine_name)
    _carry_chart_wide(draft)
    if pods.refer_to_their_namespace(draft):
        draft.to_do("Install in Topograph's namespace, or copy the Secrets and volumes named below to the new one.")
    if layout.is_config_file:
        draft.to_do(
            "These are values for Kubernetes. On a host, run `topolabel serve --config` on the old file instead."
        )
    leftovers.explain(draft)
    return draft


def _components(old: OldValues, layout: OldLayout) -> list[str]:
    if layout.provider.name:
        return [CONTROLLER, SERVER] if api.is_needed(old, layout) else [CONTROLLER]
    if layout.is_config_file:
        return [SERVER]
    raise InputError(
        "no provider.name or global.provider.name; give the output of `helm get values RELEASE --all`",
        old.files[-1][0].name,
    )


def _carry_config(draft: Draft) -> None:
    settings = MovedParams(draft)
    found = {name: layouts.config_key(draft.old, name) for name in ("requestAggregationDelay", "pageSize")}
    settings.read({name: key for name, key in found.items() if key})
    settings.check(Config, "The config file")
    for name, value in settings.values.items():
        draft.put_in_config((name,), value, *settings.origins[name])


def _carry_chart_wide(draft: Draft) -> None:
    monitor, policy, common = ("serviceMonitor", "enabled"), ("networkPolicy", "enabled"), ("commonLabels",)
    if draft.old.get(monitor) is True:
        draft.put(("monitoring", "enabled"), True, monitor)
        draft.changed(
            "The metrics are topolabel_*, not topograph_* (docs/kubernetes.md). Update dashboards and alerts."
        )
    if draft.old.get(policy) is True:
        draft.put(policy, True, policy)
        if SERVER in draft.components:
            draft.to_do(
                "Name the API's callers in networkPolicy.serverFrom. By default only its own namespace gets in."
            )
    if common_labels := pods.text_map(draft, common):
        draft.put(common, common_labels, common)
