"""The engine parameters of the labels."""

from typing import Literal, Self

from pydantic import field_validator, model_validator

from topolabel.base.settings import CommaList, Delay
from topolabel.generators.labels.desired import LabelPolicy
from topolabel.generators.labels.key_scheme import KeyScheme
from topolabel.generators.params import LabelKey, SharedParams, checked_key
from topolabel.model import label_keys as keys


class LabelParams(SharedParams):
    hold: Delay | None = None
    gpu_clique: Literal["auto", "never"] | None = None
    label_profile: Literal["default", "topograph-v1"] | None = None
    fabric_labels: CommaList = ()
    accelerator_label: LabelKey = None

    @field_validator("fabric_labels")
    @classmethod
    def _legal_keys(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        if not all(map(checked_key, given)):
            raise ValueError("a key is empty")
        return given

    @model_validator(mode="after")
    def _one_use_for_each_key(self) -> Self:
        if self.accelerator_label and self.accelerator_domain_source_label:
            raise ValueError("give acceleratorLabel or acceleratorDomainSourceLabel, not both")
        accelerator = self.accelerator_label or keys.ACCELERATOR
        taken = {keys.CLIQUE, keys.DOMAIN, keys.RESERVATION, keys.SCOPE, keys.STATE, keys.GPU_CLIQUE, keys.HOSTNAME}
        for key in (accelerator, *self.fabric_labels):
            if key in taken:
                raise ValueError(f"fabricLabels and acceleratorLabel: {key} is in use for something else")
            taken.add(key)
        if self.accelerator_domain_source_label in self.fabric_labels:
            raise ValueError("acceleratorDomainSourceLabel is also among the fabricLabels")
        return self

    def label_policy(self) -> LabelPolicy:
        return LabelPolicy(
            hold=LabelPolicy().hold if self.hold is None else self.hold,
            write_gpu_clique=self.gpu_clique != "never",
            scheme=KeyScheme(
                with_topograph=self.label_profile == "topograph-v1",
                fabric=self.fabric_labels,
                accelerator=self.accelerator_label,
                domain_source=self.accelerator_domain_source_label,
            ),
            accelerator_source=self.accelerator_source,
            node_selector=self.node_selector,
        )
