"""Topograph's engine as the controller's outputs and the server's default."""

from topolabel.base.errors import InputError
from topolabel.migration import pods
from topolabel.migration.draft import CONTROLLER, SERVER, Draft
from topolabel.migration.layout import Choice
from topolabel.migration.old_values import Key
from topolabel.migration.parameters import MovedParams
from topolabel.model.label_keys import GPU_CLIQUE
from topolabel.operations.config import EngineParams

ENGINES = ("k8s", "slinky", "nfd", "slurm", "graph")
FILE_ENGINES = ("slurm", "graph")
# The engine parameters that the chart takes under `slinky`, since it grants access by them.
_SLINKY_VALUES = {"namespace": "namespace", "topologyConfigmapName": "configMap"}


def read_params(draft: Draft, old: Choice) -> MovedParams:
    if old.key and old.name not in ENGINES:
        raise draft.old.error(old.key, f"unknown engine; Topograph's are {', '.join(ENGINES)}")
    params = MovedParams(draft)
    params.read(old.params)
    params.replace("podLabel", "podSelector", lambda selector: selector)
    params.replace("useGpuCliqueLabel", "acceleratorDomainSourceLabel", lambda _: GPU_CLIQUE)
    params.drop(
        "topolabel pads no block with fake nodes. Slurm 25.05 and later take a short block as it is.",
        *("fakeNodesEnabled", "fakeNodePool", "slurmFile"),
    )
    params.drop("The image has no scontrol. Run topolabel on Slurm's own host for this (docs/slurm.md).", "reconfigure")
    return params


def carry(draft: Draft, name: str | None, key: Key | None, params: MovedParams) -> None:
    if name in ("slurm", "slinky"):
        _keep_slurm_defaults(params, name)
    params.check(EngineParams, "topolabel's engine")
    if name in ("slurm", "slinky"):
        _check_slurm_file(draft, name, params)
    writes_file = name in FILE_ENGINES and _keeps_its_file(draft, params)
    if name:
        draft.put_in_config(("engine",), name, key, only=None if writes_file else [SERVER])
    if CONTROLLER in draft.components:
        _turn_on_output(draft, name, key, params)
    is_for_server = name in FILE_ENGINES and not writes_file
    for parameter, value in params.values.items():
        is_set_by_chart = name == "slinky" and parameter in _SLINKY_VALUES
        only = [SERVER] if is_for_server or is_set_by_chart else None
        draft.put_in_config(("engineParams", parameter), value, *params.origins[parameter], only=only)


def _turn_on_output(draft: Draft, name: str | None, key: Key | None, params: MovedParams) -> None:
    if name == "k8s":
        draft.put((CONTROLLER, "enabled"), True, key)  # the labels need nothing more
    elif name == "slinky":
        draft.put(("slinky", "enabled"), True, key)
        for parameter, value_name in _SLINKY_VALUES.items():
            if parameter in params.values:
                draft.put(("slinky", value_name), str(params.values[parameter]), *params.origins[parameter])
    elif name == "nfd":
        draft.put(("nfd", "enabled"), True, key)
        if namespace := draft.old.first(("nfdNamespace",), ("env", "NFD_NAMESPACE")):
            draft.put(("nfd", "namespace"), draft.old.typed(namespace, str), namespace)


def _keep_slurm_defaults(params: MovedParams, engine: str) -> None:
    """Spells out those of Topograph's defaults that differ from ours."""
    if not params.values.keys() & {"plugin", "topologies"}:
        params.put("plugin", "topology/tree")
    if engine == "slinky" and "useDynamicNodes" not in params.values:
        params.put("useDynamicNodes", False)


def _check_slurm_file(draft: Draft, name: str, params: MovedParams) -> None:
    engine = EngineParams.model_validate(params.values)
    try:
        engine.slurm_options(engine.topology_config_path or "topology.conf").check()
    except InputError as error:
        raise params.error(error.cause) from None
    if name == "slurm" and any(each.partition and not each.nodes for each in engine.topologies.values()):
        draft.to_do("The image has no scontrol to ask for a partition's members. Give each topology its `nodes`.")
    blocks = [shape for shape in (engine, *engine.topologies.values()) if (shape.plugin or "").endswith("block")]
    if any(not shape.block_name for shape in blocks):
        draft.changed("Blocks are named after their NVLink partition, and no longer block001 and so on.")
    if any(not shape.block_sizes for shape in blocks):
        draft.changed("The base block size is that of the largest block, not the smallest. blockSizes pins it.")


def _keeps_its_file(draft: Draft, params: MovedParams) -> bool:
    path = params.values.get("topologyConfigPath")
    if path and pods.is_on_a_volume(draft, str(path)):
        draft.to_do(f"Let user {pods.USER} write to the folder of topologyConfigPath. The pods do not run as root.")
        return True
    params.drop(
        "No volume holds this path, and the pod's own files are read-only. The API returns the text instead.",
        "topologyConfigPath",
    )
    return False
