"""What the self-contained pages share."""

from importlib import resources

import jinja2


def asset(name: str) -> str:
    return resources.files("topolabel.views").joinpath("templates", name).read_text(encoding="utf-8")


def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(asset(name))
