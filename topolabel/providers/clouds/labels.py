"""`--provider labels`: any cluster whose cloud already labels its nodes."""

from dataclasses import replace
from functools import cache
from importlib import resources

from topolabel.base import yaml_text
from topolabel.base.errors import InputError
from topolabel.model import finding_codes as codes
from topolabel.model.findings import warning
from topolabel.model.readings import Reading
from topolabel.providers.clouds import label_scheme
from topolabel.providers.clouds.label_scheme import Scheme
from topolabel.providers.request import ProviderRequest

FOLLOWS_CLUSTER = True


class Params(Scheme):
    SAFE_IN_A_REQUEST = (
        *Scheme.SAFE_IN_A_REQUEST,
        "preset",
        "switchKeys",
        "switchPrefix",
        "partitionKey",
        "domainKey",
        "reservationKey",
        "acceleratorKey",
        "localKeys",
        "uniqueKeys",
    )

    preset: str | None = None


@cache
def presets() -> dict[str, list[Scheme]]:
    (listed,) = yaml_text.load_all(resources.files(__package__).joinpath("presets.yaml").read_text(), "presets.yaml")
    return {"eks": [label_scheme.EKS]} | {
        name: [Scheme.of(keys, name) for keys in schemes] for name, schemes in listed.items()
    }


def label_prefixes(params: Params) -> list[str]:
    """Every label key, or start of one, that `read` looks at."""
    return label_scheme.label_prefixes(_schemes(params))


def read(params: Params, request: ProviderRequest) -> list[Reading]:
    schemes = _schemes(params)
    saved = label_scheme.saved_nodes(request)
    reading = label_scheme.read(schemes, saved or request.cluster.as_source().nodes().values(), "the cloud's labels")
    if reading.nodes or reading.findings:
        return [reading]
    message = (
        "No node has any of the labels that were asked for. Check the preset against `kubectl get nodes --show-labels`."
    )
    return [replace(reading, findings=[warning(codes.NO_SUCH_LABELS, message)])]


def _schemes(params: Params) -> list[Scheme]:
    """Keys that the user names override the preset's."""
    overrides = {field: getattr(params, field) for field in params.model_fields_set - {"preset"}}
    if "switch_keys" in overrides:
        overrides.setdefault("switch_prefix", None)
    known = presets()
    if params.preset and params.preset.lower() in known:
        return [scheme.model_copy(update=overrides) for scheme in known[params.preset.lower()]]
    if params.label_prefixes() and not params.preset:
        return [params]
    raise InputError(f"labels: give --param preset= one of {', '.join(known)}; or name the keys, as switchKeys=...")
