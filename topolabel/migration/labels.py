"""Keeps the labels coming that affinity rules read, and says where their values change."""

from topolabel.migration.draft import SERVER, Draft
from topolabel.migration.layout import OldLayout
from topolabel.migration.parameters import MovedParams
from topolabel.model import label_keys as keys

# The names under topologyNodeLabels, nearest first. 0.1 had the second set.
_TIERS = ("leaf", "spine", "core")
_TIERS_OF_0_1 = ("block", "spine", "datacenter")


def keep_keys(draft: Draft, layout: OldLayout, params: MovedParams) -> None:
    if layout.may_be_1x:
        draft.put(("labels", "profile"), "topograph-v1")
        draft.put_in_config(("engineParams", "labelProfile"), "topograph-v1", only=[SERVER])
    given = draft.old.children(("topologyNodeLabels",))
    tiers = _TIERS_OF_0_1 if layout.is_0_1 or given.keys() & {"block", "datacenter"} else _TIERS

    def label(name: str) -> str:
        return draft.old.typed(given[name], str) if name in given else f"network.topology.nvidia.com/{name}"

    def keep(parameter: str, value: object, default: object, names: tuple[str, ...]) -> None:
        origins = [given[name] for name in names if name in given]
        if value == default:
            draft.no_equal("topolabel writes these keys by default.", *origins)
        elif parameter in params.values:
            draft.no_equal(f"The engine's {parameter} replaces this.", *origins)
        else:
            params.put(parameter, value, *origins)

    keep("fabricLabels", [label(name) for name in tiers], [keys.tier_key(tier) for tier in range(3)], tiers)
    keep("acceleratorLabel", label("accelerator"), keys.ACCELERATOR, ("accelerator",))


def say_what_changes(draft: Draft, old_provider: str | None, engine: str | None) -> None:
    if engine != "k8s":
        draft.changed("The controller also labels the nodes (docs/labels.md), which this engine of Topograph did not.")
    if old_provider == "aws":
        draft.changed(
            "A node's accelerator domain becomes its NVLink clique, where it has one, and no longer its capacity "
            "block, which can hold several cliques. `acceleratorSource: capacity-block` keeps the old value."
        )
    elif old_provider in ("infiniband-k8s", "infiniband-bm"):
        draft.changed(
            "Switches go by their names, and no longer by S-<guid>. A rule that uses a label as its topologyKey "
            "works as before; one that names a value needs the new one."
        )
    elif old_provider in ("lldp", "lldp-k8s", "lldp-bm"):
        draft.changed("Leaves go by their names, and no longer by lldp-<MAC>. A host's rails form one switch group.")
    elif old_provider not in ("dra", "lambdai"):
        draft.changed("A node's accelerator domain becomes its NVLink clique, where it has one, in place of its rack.")
    if engine == "k8s" and old_provider in ("oci", "oci-imds"):
        draft.to_do("Nothing will keep accelerator.topograph.run/sub-domain current. Take it off the nodes.")
