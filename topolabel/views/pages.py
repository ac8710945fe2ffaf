"""What all pages share. Each is self-contained, and may run no script but its own."""

import base64
import hashlib
from functools import cache
from importlib import resources

import jinja2
from markupsafe import Markup

from topolabel.base import hostlist
from topolabel.views.console.addresses import cable_name
from topolabel.views.report import words


def _asset(name: str) -> Markup:
    return Markup(resources.files("topolabel.views").joinpath("templates", name).read_text(encoding="utf-8"))


@cache
def security_policy() -> str:
    script = base64.b64encode(hashlib.sha256(_asset("console.js").encode()).digest()).decode()
    return (
        f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{script}'; img-src data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'"
    )


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("topolabel.views"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"asset": cache(_asset), "security_policy": security_policy()}
    environment.filters |= {
        "fold": hostlist.fold,
        "brief": hostlist.brief,
        "moment": words.moment,
        "counted": words.counted,
        "cable_name": cable_name,
    }
    return environment


def render(template: str, **values: object) -> str:
    page = _environment().get_template(template).render(values)
    return page.encode(errors="backslashreplace").decode()  # a name can hold bytes that are no characters
