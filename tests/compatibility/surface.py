"""Lists what a program can rely on in one version: commands, routes, fields, metrics and Python names.

At a release, save its list beside this file. With an empty Redis running:

    python tests/compatibility/surface.py REDIS_URL > tests/compatibility/VERSION.json

The list has two parts. `offers` holds one fact a line, such as "arbiter verify --now: takes a value",
and a later version may only add to them. `requires` holds what a caller must give to each command,
route and function, and a later version may not add to that.

It describes whichever `arbiter` Python imports, and reaches it only from outside, so that it also runs
on the checkout of an earlier release.
"""

import ast
import dis
import importlib
import inspect
import json
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import click
import msgspec
from prometheus_client.parser import text_string_to_metric_families

PUBLIC_MODULES = [
    "arbiter.agents.gomoku",
    "arbiter.agents.werewolf",
    "arbiter.errors",
    "arbiter.keys",
    "engine.api",
    "engine.events",
    "engine.evidence",
    "engine.gomoku.judge",
]
_DOCUMENTED_AS_INTERNAL = {"arbiter.agents.gomoku.Client.seat"}
_PUBLIC_SPECIAL_METHODS = {"__aenter__", "__aexit__"}


class Surface:
    def __init__(self):
        self.offers = set()
        self.requires = {}

    def offer(self, subject, *facts):
        self.offers.add(subject)
        self.offers.update(f"{subject}: {fact}" for fact in facts)

    def as_json(self):
        requires = {subject: sorted(names) for subject, names in sorted(self.requires.items())}
        return {"offers": sorted(self.offers), "requires": requires}


def describe(redis_url, *, with_imported_names=False):
    """A name that a module only imports is no promise, but an import does keep an earlier promise."""
    surface = Surface()
    _add_command(surface, "arbiter", importlib.import_module("arbiter.cli").main)
    _add_werewolf_status(surface)
    openapi, metrics = _fetch(redis_url, "/openapi.json", "/metrics")
    _add_api(surface, json.loads(openapi))
    _add_metrics(surface, metrics)
    for name in PUBLIC_MODULES:
        _add_module(surface, importlib.import_module(name), with_imported_names)
    return surface.as_json()


def breaks(released, current):
    """Each way in which `current` would fail a program that was written for `released`."""
    offered = set(current["offers"])
    found = [f"gone or changed: {fact}" for fact in released["offers"] if fact not in offered]
    for subject, names in released["requires"].items():
        now_required = current["requires"].get(subject, [])
        found += [f"newly required: {name} of {subject}" for name in now_required if name not in names]
    return found


def _add_command(surface, path, command):
    surface.offer(path)
    required = surface.requires[path] = []
    arguments = 0
    for parameter in command.params:
        info = parameter.to_info_dict()
        facts = [f"accepts {choice}" for choice in info["type"].get("choices", ())]
        facts += [f"{end} is {info['type'][end]}" for end in ("min", "max") if info["type"].get(end)]
        if info["default"] is not None and not callable(info["default"]):
            facts.append(f"defaults to {info['default']}")
        if info["multiple"] or info["nargs"] == -1:
            facts.append("may be repeated")
        if info["envvar"]:
            facts.append(f"is also {info['envvar']}")
        if isinstance(parameter, click.Argument):
            arguments += 1
            names = [f"argument {arguments}"]
        else:
            names = parameter.opts + parameter.secondary_opts
            facts.append("is a flag" if info["is_flag"] else "takes a value")
        for name in names:
            surface.offer(f"{path} {name}", *facts)
        if parameter.required:
            required.append(names[0])
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            _add_command(surface, f"{path} {name}", command.get_command(context, name))


def _add_werewolf_status(surface):
    """The other large `--json` answers are verdicts and `Sent`, which the API and the Python names cover."""
    for value in vars(importlib.import_module("arbiter.agents.werewolf.view")).values():
        if "seer_results" in getattr(value, "__struct_fields__", ()):
            fields = (f"prints {field.encode_name}" for field in msgspec.structs.fields(value))
            surface.offer("arbiter werewolf status --json", *fields)


def _fetch(redis_url, *paths):
    command = [sys.executable, "-m", "arbiter", "api", "--redis", redis_url, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(line.split()[1] for line in server.stdout if line.startswith("URL"))
            connection = HTTPConnection(urlsplit(url).netloc, timeout=60)
            bodies = []
            for path in paths:
                connection.request("GET", path)
                response = connection.getresponse()
                assert response.status == 200, path
                bodies.append(response.read().decode())
            connection.close()
            return bodies
        finally:
            server.kill()


def _add_api(surface, document):
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            surface.offer(route, f"is called {operation['operationId']}")
            parameters = operation.get("parameters", [])
            surface.requires[route] = [each["name"] for each in parameters if each["required"]]
            surface.requires[route] += [name for scheme in operation.get("security", []) for name in scheme]
            for parameter in parameters:
                surface.offer(f"{route} parameter {parameter['name']}", *_shapes(parameter["schema"]))
            for status, response in operation["responses"].items():
                for media_type, content in response.get("content", {}).items():
                    surface.offer(f"{route} answer {status} {media_type}", *_shapes(content["schema"]))
            for media_type, content in operation.get("requestBody", {}).get("content", {}).items():
                surface.offer(f"{route} body {media_type}", *_shapes(content["schema"]))
    for name, schema in document["components"]["schemas"].items():
        surface.offer(f"schema {name}")
        for field, field_schema in schema["properties"].items():
            surface.offer(f"schema {name}.{field}", *_shapes(field_schema))


def _shapes(schema):
    """Each form that a value may take, such as `null`, `"draw"` or `array of Event`."""
    if "$ref" in schema:
        return [schema["$ref"].rpartition("/")[2]]
    if "anyOf" in schema:
        return [shape for choice in schema["anyOf"] for shape in _shapes(choice)]
    if "enum" in schema:
        return [json.dumps(value) for value in schema["enum"]]
    inner = schema.get("items") or schema.get("additionalProperties")
    if isinstance(inner, dict):
        return [f"{schema['type']} of {shape}" for shape in _shapes(inner)]
    return [schema.get("type", "anything")]


def _add_metrics(surface, text):
    for family in text_string_to_metric_families(text):
        labels = (f"has the label {label}" for sample in family.samples for label in sample.labels)
        surface.offer(f"metric {family.name}", f"is a {family.type}", *labels)


def _add_module(surface, module, with_imported_names):
    names = vars(module) if with_imported_names else getattr(module, "__all__", None) or _defined_in(module)
    for name in names:
        if not name.startswith("_"):
            _add_value(surface, f"{module.__name__}.{name}", getattr(module, name))


def _defined_in(module):
    for statement in ast.parse(inspect.getsource(module)).body:
        match statement:
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
                yield name
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                yield name


def _add_value(surface, path, value):
    if path in _DOCUMENTED_AS_INTERNAL:
        return
    surface.offer(path)
    if not _is_ours(value):
        return
    if inspect.isclass(value):
        _add_class(surface, path, value)
    elif inspect.isroutine(value):
        surface.offer(path, "is async" if inspect.iscoroutinefunction(value) else "is not async")
        _add_signature(surface, path, value)


def _add_class(surface, path, cls):
    surface.offer(path, *(f"is a {base.__name__}" for base in cls.__mro__[1:] if issubclass(base, Exception)))
    if inspect.isfunction(cls.__init__) or issubclass(cls, msgspec.Struct):
        _add_signature(surface, path, cls)
    for owner in filter(_is_ours, cls.__mro__):
        for name in vars(owner):
            if not name.startswith("_") or name in _PUBLIC_SPECIAL_METHODS:
                _add_value(surface, f"{path}.{name}", getattr(cls, name))
    if inspect.isfunction(cls.__init__):
        for step in dis.get_instructions(cls.__init__):
            if step.opname == "STORE_ATTR" and not step.argval.startswith("_"):
                surface.offer(f"{path}.{step.argval}")


def _add_signature(surface, path, function):
    required = surface.requires[path] = []
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            surface.offer(path, f"takes {parameter.kind.description} arguments")
            continue
        facts = []
        if parameter.kind != parameter.KEYWORD_ONLY:
            facts.append(f"is at position {position}")
        if parameter.kind != parameter.POSITIONAL_ONLY:
            facts.append("may be named")
        if parameter.default is parameter.empty:
            required.append(parameter.name)
        else:
            facts.append(f"defaults to {parameter.default!r}")
        surface.offer(f"{path}({parameter.name})", *facts)


def _is_ours(value):
    return str(getattr(value, "__module__", "")).startswith(("arbiter.", "engine.", "workers."))


if __name__ == "__main__":
    print(json.dumps(describe(sys.argv[1]), indent=1))
