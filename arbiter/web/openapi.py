"""/openapi.json. msgspec makes the schemas from the routes' own types, and this lists the routes around them.

The OpenAPI libraries for aiohttp take pydantic or marshmallow models, which would be a second copy of every
verdict. `defspec` takes msgspec's, but describes one answer for a route, and no errors.
"""

import inspect
import json
import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, get_type_hints

import msgspec

from arbiter.web.middleware import PROBLEM_JSON, HttpProblem
from arbiter.web.routes import JSON, Route
from engine.games import GAMES

Schema = dict[str, Any]

_DESCRIPTION = (
    "Verdicts, evidence and ratings for Gomoku and Werewolf on Agent Commons. Times are Unix seconds, and "
    "what does not apply is null. Ratings are for fun and never affect credit."
)
_SCHEMAS = "#/components/schemas/"


def document(routes: Sequence[Route]) -> Schema:
    types = [each for route in routes for each in (_answer_type(route), route.body or str)]
    (problem, *schemas), components = msgspec.json.schema_components(
        [HttpProblem, *types], ref_template=_SCHEMAS + "{name}"
    )
    for component in components.values():
        _as_sent(component)
    paths: Schema = {}
    for route, answer, body in zip(routes, schemas[::2], schemas[1::2], strict=True):
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, answer, body, problem)
    described = {
        "openapi": "3.1.0",
        "info": {
            "title": "Commons Arbiter",
            "version": version("commons-arbiter"),
            "description": _DESCRIPTION,
        },
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"nip98": {"type": "http", "scheme": "nostr", "description": "NIP-98"}},
        },
    }
    return _with_public_names(described, list(components))


def _answer_type(route: Route) -> Any:
    return (route.answer or get_type_hints(route.handler)["return"]) if route.media_type == JSON else str


def _as_sent(component: Schema) -> None:
    """We always send every field, whatever default it has in the code."""
    component["required"] = list(component["properties"])
    for field in component["properties"].values():
        field.pop("default", None)
        if len(field.get("enum", ())) == 1:
            field.setdefault("description", "Tells this type from the others that may stand here.")


def _operation(route: Route, answer: Schema, body: Schema, problem: Schema) -> Schema:
    summary, _, description = (inspect.getdoc(route.handler) or "").partition("\n\n")
    operation: Schema = {
        "operationId": route.handler.__name__,
        "tags": [route.tag],
        "summary": summary,
        "description": description.replace("\n", " "),
        "parameters": _parameters(route),
        "responses": {
            "200": {"description": "The answer.", "content": {route.media_type: {"schema": answer}}},
            "default": {"description": "A problem.", "content": {PROBLEM_JSON: {"schema": problem}}},
        },
    }
    if route.method == "GET":
        operation["responses"]["304"] = {"description": "It still has the ETag given in If-None-Match."}
    if route.body:
        operation["requestBody"] = {"required": True, "content": {JSON: {"schema": body}}}
    if route.signed:
        operation["security"] = [{"nip98": []}]
    return operation


def _parameters(route: Route) -> list[Schema]:
    if route.parameters is None:
        return []
    [fields] = msgspec.json.schema(route.parameters)["$defs"].values()
    parameters = []
    for name, schema in fields["properties"].items():
        in_path = "{" + name + "}" in route.path
        parameters.append(
            {
                "name": name,
                "in": "path" if in_path else "query",
                "required": in_path,
                "description": schema.pop("description", ""),
                "schema": schema,
            }
        )
    return sorted(parameters, key=lambda parameter: not parameter["required"])


def _with_public_names(described: Schema, names: list[str]) -> Schema:
    text = json.dumps(described)
    for name in names:
        text = text.replace(f'"{_SCHEMAS}{name}"', f'"{_SCHEMAS}{_public_name(name)}"')
    renamed: Schema = json.loads(text)
    schemas = renamed["components"]["schemas"]
    renamed["components"]["schemas"] = {_public_name(name): schema for name, schema in schemas.items()}
    return renamed


def _public_name(name: str) -> str:
    """msgspec tells two classes of one name apart by their modules. We keep only the game type.

    So `engine.gomoku.verdict.Verdict` becomes `GomokuVerdict`, and `ListPage_Row_` becomes `ListPageRow`.
    """
    words = re.findall("[A-Za-z]+", name)
    return "".join(word[0].upper() + word[1:] for word in words if word in GAMES or word[0].isupper())
