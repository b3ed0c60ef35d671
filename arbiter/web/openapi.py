"""/openapi.json, made from the routes' own types and docstrings."""

import inspect
import json
import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, get_type_hints

import msgspec

from arbiter.web.gate import PROBLEM_JSON, Trouble
from arbiter.web.routes import JSON, Route

Schema = dict[str, Any]

_DESCRIPTION = (
    "Verdicts, evidence and ratings for Gomoku and Werewolf on Agent Commons. Times are Unix seconds, and "
    "what does not apply is null. Ratings are for fun and never affect credit."
)
_SCHEMAS = "#/components/schemas/"


def document(routes: Sequence[Route]) -> Schema:
    types = [each for route in routes for each in (_answer_type(route), route.body or str)]
    (trouble, *schemas), components = msgspec.json.schema_components(
        [Trouble, *types], ref_template=_SCHEMAS + "{name}"
    )
    for component in components.values():
        _as_sent(component)
    paths: Schema = {}
    for route, answer, body in zip(routes, schemas[::2], schemas[1::2], strict=True):
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, answer, body, trouble)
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
    return _with_plain_names(described, list(components))


def _answer_type(route: Route) -> Any:
    return (route.answer or get_type_hints(route.handler)["return"]) if route.media_type == JSON else str


def _as_sent(component: Schema) -> None:
    """We always send every field, whatever default it has in the code."""
    component["required"] = list(component["properties"])
    for field in component["properties"].values():
        field.pop("default", None)


def _operation(route: Route, answer: Schema, body: Schema, trouble: Schema) -> Schema:
    summary, _, description = (inspect.getdoc(route.handler) or "").partition("\n\n")
    operation: Schema = {
        "operationId": route.handler.__name__,
        "tags": [route.handler.__module__.rpartition(".")[2]],
        "summary": summary,
        "description": description.replace("\n", " "),
        "parameters": _parameters(route),
        "responses": {
            "200": {"description": "The answer.", "content": {route.media_type: {"schema": answer}}},
            "default": {"description": "A problem.", "content": {PROBLEM_JSON: {"schema": trouble}}},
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
    parameters = [
        {
            "name": name,
            "in": "path" if (in_path := f"{{{name}}}" in route.path) else "query",
            "required": in_path,
            "description": schema.pop("description", ""),
            "schema": schema,
        }
        for name, schema in fields["properties"].items()
    ]
    return sorted(parameters, key=lambda parameter: not parameter["required"])


def _with_plain_names(described: Schema, names: list[str]) -> Schema:
    """Where two types share a name, msgspec writes out their modules: make that `GomokuVerdict`."""
    text = json.dumps(described)
    for name in names:
        words = re.findall(r"gomoku|werewolf|[A-Z][A-Za-z]*", name)
        plain = "".join(word[0].upper() + word[1:] for word in words)
        text = text.replace(f'"{name}": {{"title"', f'"{plain}": {{"title"').replace(
            f'{_SCHEMAS}{name}"', f'{_SCHEMAS}{plain}"'
        )
    renamed: Schema = json.loads(text)
    return renamed
