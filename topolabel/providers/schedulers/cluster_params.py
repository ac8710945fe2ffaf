"""Topograph's parameters for the providers that can read a Kubernetes cluster's partitions."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from topolabel.base.settings import Pairs, Settings
from topolabel.clients.cluster_view import CliqueSources, ClusterView
from topolabel.model.label_keys import GPU_CLIQUE, is_legal_key


class KubernetesLabel(Settings):
    key: str = ""


class AcceleratorParams(Settings):
    source: Literal["nvidia-smi", "kubernetes-label", "none"]
    kubernetes_label: KubernetesLabel = Field(default_factory=KubernetesLabel)
    nvidia_smi: dict[str, Any] | None = None  # where Topograph runs it; the agent needs no telling

    @model_validator(mode="after")
    def _has_its_key(self) -> Self:
        if self.source == "kubernetes-label" and not is_legal_key(self.kubernetes_label.key):
            raise ValueError("the source kubernetes-label needs a label's key in kubernetesLabel.key")
        return self

    def clique_sources(self) -> CliqueSources:
        """The agents know cliques, so they can correct only the label that holds those."""
        if self.source == "nvidia-smi":
            return CliqueSources()
        key = self.kubernetes_label.key if self.source == "kubernetes-label" else None
        return CliqueSources(label=key, agents=key == GPU_CLIQUE)


class ClusterParams(Settings):
    accelerator: AcceleratorParams | None = None
    node_selector: Pairs = Field(default_factory=dict)

    def clique_sources(self) -> CliqueSources:
        return self.accelerator.clique_sources() if self.accelerator else CliqueSources()

    def chosen(self, cluster: ClusterView) -> frozenset[str] | None:
        if not self.node_selector:
            return None
        return frozenset(name for name, node in cluster.nodes().items() if node.has_labels(self.node_selector))

    def label_prefixes(self) -> list[str]:
        return [*self.node_selector, *filter(None, [self.clique_sources().label])]
