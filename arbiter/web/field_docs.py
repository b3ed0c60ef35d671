'''What each field of a struct means, for the API reference. It is the docstring under the field:

    class Turn(Struct):
        ply: int
        """The `ply` tag that the move needs."""

Python keeps no such docstring, so we read it from the source, when the reference is first asked for.
'''

import ast
import inspect
import sys
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from typing import Any, get_origin

import msgspec


def structs_in(types: Iterable[Any]) -> list[Any]:
    """Every struct that these types mention, at any depth."""
    structs: list[Any] = []
    unvisited: list[Any] = list(msgspec.inspect.multi_type_info(types))
    while unvisited:
        node = unvisited.pop()
        if isinstance(node, msgspec.inspect.StructType):
            if node.cls not in structs:
                structs.append(node.cls)
                unvisited.extend(node.fields)
        elif isinstance(node, msgspec.Struct):  # msgspec describes lists, unions and fields with structs.
            unvisited.extend(msgspec.structs.astuple(node))
        elif isinstance(node, tuple):
            unvisited.extend(node)
    return structs


def field_docs(struct: Any) -> dict[str, str]:
    """By field name, with the inherited fields. A field without a docstring is left out."""
    docs: dict[str, str] = {}
    for ancestor in reversed((get_origin(struct) or struct).__mro__):
        if issubclass(ancestor, msgspec.Struct) and ancestor is not msgspec.Struct:
            docs.update(_docs_by_class(ancestor.__module__)[ancestor.__name__])
    return docs


@cache
def _docs_by_class(module_name: str) -> dict[str, dict[str, str]]:
    module = ast.parse(inspect.getsource(sys.modules[module_name]))
    return {node.name: _docs_in(node) for node in module.body if isinstance(node, ast.ClassDef)}


def _docs_in(definition: ast.ClassDef) -> dict[str, str]:
    docs = {}
    for statements in pairwise(definition.body):
        match statements:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                docs[name] = " ".join(text.split())
    return docs
