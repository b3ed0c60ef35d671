"""JSON in and out, safe for text from strangers.

JavaScript strings may hold lone surrogates, and relays pass them on. msgspec refuses those, so the
standard library has the last word on any text. msgspec goes first where a backfill spends its time.
"""

import json
from typing import Any, TypeVar

import msgspec

MAX_NESTING = 64

Shape = TypeVar("Shape")


class BadJson(ValueError):
    """Text that is not JSON, or is nested too deeply."""


def means(description: str) -> msgspec.Meta:
    """Describes a field in the API reference: `ply: Annotated[int, means("The move's number.")]`."""
    return msgspec.Meta(description=description)


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


_decoder = json.JSONDecoder(parse_constant=_refuse_constant)
_encoder = json.JSONEncoder(separators=(",", ":"))


def loads(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, ValueError, RecursionError):  # The first is no ValueError in msgspec 0.19.
        return _loads_as_javascript(text)


def _loads_as_javascript(text: str) -> Any:
    try:
        return _decoder.decode(text)
    except RecursionError:
        raise BadJson("nested too deeply") from None
    except ValueError as error:
        raise BadJson(str(error)) from None


def loads_as(text: str, shape: type[Shape]) -> Shape:
    """For JSON that we wrote from such a struct."""
    return msgspec.convert(loads(text), shape)


def loads_from(text: str, start: int) -> tuple[Any, int]:
    """The value that begins at `start`, and where it ends."""
    try:
        return _decoder.raw_decode(text, start)
    except RecursionError:
        raise BadJson("nested too deeply") from None
    except ValueError as error:
        raise BadJson(str(error)) from None


def dumps(value: object) -> str:
    """Compact ASCII JSON for plain values and msgspec structs."""
    return _encoder.encode(msgspec.to_builtins(value))


def dumps_plain(value: list[Any] | dict[str, Any]) -> str:
    """As `dumps`, for a value with no struct in it. It is several times quicker if all its text is ASCII."""
    try:
        return msgspec.json.encode(value).decode("ascii")
    except UnicodeError:
        return _encoder.encode(value)


def loads_object(text: str) -> dict[str, Any] | None:
    """The JSON object in an event's content, or None if it holds anything else.

    The depth limit is ours and not the interpreter's, so that every Python gives the same verdict.
    """
    try:
        value = loads(text)
    except BadJson:
        return None
    return value if isinstance(value, dict) and not _too_deep(value) else None


def _too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True
