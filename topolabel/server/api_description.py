"""What FastAPI cannot see in the routes: the token, the refusals, and the bodies that are parsed by hand."""

from copy import deepcopy
from typing import Any

from topolabel.server.gate import HEALTH_ROUTES
from topolabel.server.topograph import GenerateRequest

_OF_EVERY_ROUTE = {
    "401": "The token is missing or wrong.",
    "429": "There are too many requests. See Retry-After.",
    "503": "The server is busy, or its database fails. See Retry-After.",
}
_OF_EVERY_BODY = {"408": "The body came too slowly.", "413": "The body or the session is too large."}
_NO_SESSION = {"404": "There is no such session."}
_OF_A_RESULT = {
    "202": "The result is pending.",
    "400": "The request, or its uid, is missing or not valid.",
    "404": "There is no such request.",
    "409": "A write failed, or a guard stopped it.",
    "502": "A source could not be read.",
}
# By the last part of the route.
_OWN = {
    "generate": {"400": "The request is not valid.", "403": "The server's config does not allow it."},
    "topology": _OF_A_RESULT,
    "findings": _OF_A_RESULT,
    "lookup": _OF_A_RESULT,
    "attributor": {"409": "The same session is open already."},
    "observation": _NO_SESSION | {"400": "The body does not fit its format.", "409": "It is stored already."},
    "attribution": _NO_SESSION,
    "{att_id}": _NO_SESSION,
    "{key}": {"404": "No such verdict is stored."},
    "readyz": {"503": "The database or a source fails."},
}


def completed(api: dict[str, Any], has_token: bool) -> dict[str, Any]:
    api = deepcopy(api)
    _add_the_token(api, has_token)
    generate = GenerateRequest.model_json_schema(ref_template="#/components/schemas/{model}")
    api["components"]["schemas"] |= generate.pop("$defs") | {"GenerateRequest": generate}
    for route, operations in api["paths"].items():
        for operation in operations.values():
            answers = _OWN.get(route.rpartition("/")[2], {}) | (_OF_EVERY_BODY if "requestBody" in operation else {})
            if route in HEALTH_ROUTES:
                operation["security"] = []
            else:
                answers |= _OF_EVERY_ROUTE
            described = {status: {"description": meaning} for status, meaning in answers.items()}
            operation["responses"] = dict(sorted((described | operation["responses"]).items()))
    return api


def _add_the_token(api: dict[str, Any], has_token: bool) -> None:
    description = (
        "Send the token in the server's --token-file as `Authorization: Bearer TOKEN`."
        if has_token
        else "This server was started without --token-file, so it needs no token."
    )
    scheme = {"type": "http", "scheme": "bearer", "description": description}
    api["components"]["securitySchemes"] = {"bearer": scheme}
    api["security"] = [{"bearer": []}] if has_token else [{}, {"bearer": []}]
