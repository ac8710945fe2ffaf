"""Topograph's provider as ours."""

from importlib import import_module

from topolabel.migration.draft import Draft
from topolabel.migration.layout import Choice
from topolabel.migration.parameters import MovedParams
from topolabel.model.label_keys import GPU_CLIQUE
from topolabel.providers.registry import LIVE

IN_CLUSTER_SCAN = "infiniband-k8s"
AGENTS_LLDP = "lldp-k8s"
# Where a pod cannot ask the cloud as Topograph did, the labels that the cloud puts on its nodes stand in.
_PRESETS = {"oci-imds": "oke", "crusoe": "crusoe", "cw": "coreweave"}
_WITH_AN_EXTRA = ("gcp", "oci", "nebius")
_SWITCH_OPTIONS = {"include": "ibSwitches", "exclude": "ibExcludeSwitches"}


def carry(draft: Draft, old: Choice) -> str:
    """Returns our provider's name."""
    name = _our_name(draft, old)
    params = MovedParams(draft)
    params.read(old.params)
    draft.put_in_config(("provider",), name, old.key)
    if name != old.name and old.name in _PRESETS:
        params.put("preset", _PRESETS[old.name])
    if name in _WITH_AN_EXTRA:
        draft.put(("image", "extras"), [name])
        draft.to_do(f"Build the image with `make image EXTRAS={name}`, since the provider needs that extra.")
    if name == "oci":
        draft.changed("A switch or a rack goes by the last 11 characters of its OCID, as in OKE's own labels.")
    if name == "gcp":
        draft.changed("A subblock is an accelerator domain only on A4X, where it is an NVLink rack.")
    _accelerator(draft, params)
    _switch_selector(draft, params)
    params.check(import_module(LIVE[name]).Params, f"The provider {name}")
    for key, value in params.values.items():
        draft.put_in_config(("providerParams", key), value, *params.origins[key])
    return name


def _our_name(draft: Draft, old: Choice) -> str:
    assert old.name and old.key
    if old.name == "infiniband-bm":
        draft.changed("A pod cannot reach the hosts as infiniband-bm does, so a pod of its own scans the fabric.")
        return IN_CLUSTER_SCAN
    if old.name in ("lldp", "lldp-bm"):
        draft.changed(f"A pod cannot reach the hosts as {old.name} does, so the agents read the LLDP neighbours.")
        return AGENTS_LLDP
    if old.name in LIVE and old.name not in _PRESETS:
        return old.name
    if old.name in _PRESETS:
        draft.changed(
            f"topolabel does not call the API of {old.name}. It reads the labels that the cloud puts on its nodes "
            f"(the preset {_PRESETS[old.name]} in docs/cloud-labels.md), so the number of tiers and their values may "
            "differ. Check that your nodes have those labels."
        )
        return "labels"
    if old.name == "test" or old.name.endswith("-sim"):
        raise draft.old.error(old.key, "this provider is a simulation; name a real one, or try `topolabel demo`")
    known = ", ".join(sorted({*LIVE, *_PRESETS} - {"slurm"}))
    raise draft.old.error(old.key, f"topolabel has nothing in place of this provider; it can take over {known}")


def _from_label(key: str) -> dict[str, object]:
    return {"source": "kubernetes-label", "kubernetesLabel": {"key": key}}


def _accelerator(draft: Draft, params: MovedParams) -> None:
    params.replace("clusterIDLabel", "accelerator", _from_label)
    params.replace("useGpuCliqueLabel", "accelerator", lambda _: _from_label(GPU_CLIQUE))
    accelerator = params.values.get("accelerator")
    if isinstance(accelerator, dict) and "nvidiaSmi" in accelerator:
        del accelerator["nvidiaSmi"]
        key = (*params.origins["accelerator"][0], "nvidiaSmi")
        draft.no_equal("The agent runs nvidia-smi itself, and enters no other pod.", key)


def _switch_selector(draft: Draft, params: MovedParams) -> None:
    _, origins = params.take("switchSelector")
    for name, key in draft.old.children(origins[0] if origins else None).items():
        if name in _SWITCH_OPTIONS:
            patterns = draft.old.get(key)
            if not all(isinstance(each, str) for each in (patterns if isinstance(patterns, list) else [patterns])):
                raise draft.old.error(key, "expected regular expressions")
            draft.put_in_config((_SWITCH_OPTIONS[name],), patterns, key)
            if name == "include":
                draft.changed("ibSwitches chooses the leaf switches; those above them need not match.")
