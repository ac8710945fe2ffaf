"""The targets that a config's `engine` names."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module

from topolabel.base.errors import InputError
from topolabel.clients import slurm as scontrol
from topolabel.generators import graph
from topolabel.generators.contract import GeneratorRequest
from topolabel.generators.labels.desired import LabelPolicy
from topolabel.generators.registry import GENERATORS
from topolabel.operations.config import EngineParams
from topolabel.operations.targets import slurm
from topolabel.operations.targets.contract import Target
from topolabel.operations.targets.labels import LabelsTarget, UnwrittenLabels
from topolabel.operations.targets.objects import LevelsTarget, NfdTarget
from topolabel.operations.targets.slinky import SlinkyTarget
from topolabel.operations.targets.text import TextTarget
from topolabel.writers.labels import DEFAULT_RATE

_TO_A_FILE = ("slurm", "graph")


def kept_current(engines: Sequence[str], params: EngineParams, policy: LabelPolicy, rate: float) -> list[Target]:
    """What the controller writes beside the labels."""
    others = [engine for engine in dict.fromkeys(engines) if engine != "k8s"]
    if len(sharing := [engine for engine in others if engine in (*_TO_A_FILE, "slinky")]) > 1:
        raise InputError(f"the engines {' and '.join(sharing)} would share topologyConfigPath; give one of them")
    for engine in others:
        if engine in _TO_A_FILE and not params.topology_config_path:
            raise InputError(f"engine {engine} needs engineParams.topologyConfigPath")
        if engine == "nfd" and not params.namespace_of_nfd():
            raise InputError("engine nfd needs engineParams.nfdNamespace, or NFD_NAMESPACE")
    targets = [_target(engine, params, policy, rate, nodes_are_chosen=False) for engine in others]
    return [replace(target, may_idle=True) if isinstance(target, SlinkyTarget) else target for target in targets]


def for_a_request(engine: str, params: EngineParams, nodes_are_chosen: bool) -> list[Target]:
    """The last one gives the answer. Only `k8s` labels a node."""
    policy = params.label_policy()
    target = _target(engine, params, policy, DEFAULT_RATE, nodes_are_chosen)
    follows_labels = isinstance(target, NfdTarget | LevelsTarget)
    return [UnwrittenLabels(LabelsTarget(policy=policy)), target] if follows_labels else [target]


def _target(engine: str, params: EngineParams, policy: LabelPolicy, rate: float, nodes_are_chosen: bool) -> Target:
    path = params.topology_config_path
    if engine == "k8s":
        return LabelsTarget(policy=policy, rate=rate)
    if engine == "slinky":
        return SlinkyTarget(engine=params, rate=rate)
    if engine == "nfd":
        return NfdTarget(policy=policy, namespace=params.namespace_of_nfd(), cleanup=params.cleanup)
    if engine == "graph":
        request = GeneratorRequest(policy=policy)
        return TextTarget(generate=lambda snapshot, cluster: graph.generate(snapshot, request), path=path)
    if engine == "slurm":
        options = params.slurm_options(path or "", None if params.slurm_version else scontrol.version())
        options = replace(options, nodes_are_chosen=nodes_are_chosen)
        if not path:
            return slurm.as_text(options)
        return slurm.SlurmFileTarget(options=options, path=path, reconfigure=params.reconfigure)
    module = import_module(GENERATORS[engine])
    return LevelsTarget(
        title=engine, kinds=module.KINDS, build=module.build, policy=policy, name=params.name, cleanup=params.cleanup
    )
