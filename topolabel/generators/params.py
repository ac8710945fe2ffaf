"""The engine parameters that every output shares."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from topolabel.base.settings import CommaList, Pairs, Settings
from topolabel.model.label_keys import is_legal_key
from topolabel.topology import accelerator


def checked_key(key: str | None) -> str | None:
    """An empty one is none, as in Topograph's values."""
    if key and not is_legal_key(key):
        raise ValueError("not a Kubernetes label key, such as example.com/rack")
    return key or None


LabelKey = Annotated[str | None, AfterValidator(checked_key)]


def _selector(value: Any) -> Any:
    """Topograph takes a Kubernetes LabelSelector; the API takes its text."""
    if not isinstance(value, dict):
        return value
    forms = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}
    try:
        pairs = value.get("matchLabels", {}) if value.keys() & {"matchLabels", "matchExpressions"} else value
        terms = [
            f"{key}={str(wanted).lower() if isinstance(wanted, bool) else wanted}" for key, wanted in pairs.items()
        ]
        for expression in value.get("matchExpressions", ()):
            form = forms[expression["operator"]]
            terms.append(form.format(expression["key"], ",".join(expression.get("values", ()))))
    except (KeyError, TypeError, AttributeError):
        raise ValueError("not a label selector") from None
    return ",".join(terms)


Selector = Annotated[str, BeforeValidator(_selector)]


class SharedParams(Settings):
    accelerator_source: CommaList = ()
    accelerator_domain_source_label: LabelKey = None
    node_selector: Pairs = Field(default_factory=dict)

    @field_validator("accelerator_source")
    @classmethod
    def _known_sources(cls, sources: tuple[str, ...]) -> tuple[str, ...]:
        if sources != ("auto",) and not set(sources) <= accelerator.SOURCES.keys():
            raise ValueError(f"give auto, or an ordered list of {', '.join(accelerator.SOURCES)}")
        return () if sources == ("auto",) else sources
