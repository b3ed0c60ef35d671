"""A request's parameters, and what to tell whoever gives a bad one.

    the parameter `limit` cannot be `ten`: give a whole number from 1 to 200

The API reference says what is allowed in the same words.
"""

from typing import Any

import msgspec
from aiohttp import web

from arbiter.errors import ArbiterError
from arbiter.nostr import nip19
from arbiter.web.search_text import SearchText
from arbiter.web.site import HttpError

_PUBKEY_PARAMETERS = ("pubkey", "player", "host")
_MOST_SHOWN = 20
_KINDS = {
    "integer": "a whole number",
    "number": "a number",
    "boolean": "`true` or `false`",
    "string": "text",
}


def read(request: web.Request, struct: Any) -> Any:
    """The struct, filled from the path and the query. A bad value in the path is a 404."""
    values = dict(request.match_info)
    if request.query_string:
        for name in struct.__struct_fields__:
            given = request.query.getall(name, ())
            if len(given) > 1:
                raise HttpError(400, f"the parameter `{name}` is given twice: give it once")
            if given:
                values.setdefault(name, given[0])
    for name in _PUBKEY_PARAMETERS:
        if values.get(name):
            as_hex(name, values[name], _status(request, name))
    try:
        return msgspec.convert(values, struct, strict=False)
    except (msgspec.ValidationError, UnicodeError):
        field = next(field for field in msgspec.structs.fields(struct) if not _fits(field, values))
    advice = f"give {allowed(msgspec.json.schema(field.type))}"
    raise bad_parameter(field.name, values.get(field.name, ""), advice, _status(request, field.name))


def as_hex(name: str, given: str, status: int = 404) -> str:
    """A parameter that holds an id or a key, in any of its forms."""
    try:
        return nip19.to_hex(given)
    except ArbiterError as error:
        raise bad_parameter(name, given, str(error), status) from None


def bad_parameter(name: str, given: str, advice: str, status: int = 404) -> HttpError:
    return HttpError(status, f"the parameter `{name}` cannot be {_shown(given)}: {advice}")


def allowed(schema: dict[str, Any]) -> str:
    """A parameter's JSON Schema in words, such as `a whole number from 1 to 200`."""
    if "anyOf" in schema:
        return " or ".join(allowed(each) for each in schema["anyOf"] if each.get("type") != "null")
    if "enum" in schema:
        *others, last = (f"`{value}`" for value in schema["enum"] if value != "")
        return f"{', '.join(others)} or {last}" if others else last
    kind = _KINDS[schema["type"]]
    if "maxLength" in schema:
        return f"{kind} of at most {schema['maxLength']:,} characters"
    if "minimum" in schema and "maximum" in schema:
        return f"{kind} from {schema['minimum']} to {schema['maximum']}"
    if "minimum" in schema:
        return f"{kind} from {schema['minimum']} up"
    return kind


def _fits(field: msgspec.structs.FieldInfo, values: dict[str, str]) -> bool:
    if field.name not in values:
        return not field.required
    try:
        msgspec.convert(values[field.name], field.type, strict=False)
    except (msgspec.ValidationError, UnicodeError):
        return False
    return True


def _status(request: web.Request, name: str) -> int:
    return 404 if name in request.match_info else 400


def _shown(given: str) -> str:
    if not given.strip():
        return "empty"
    if SearchText(given.replace("/", " ")).may_be_secret:  # Search trusts hex that follows a slash.
        return "what was given, which is not repeated here in case it is a secret key"
    shortened = given if len(given) <= _MOST_SHOWN else given[:_MOST_SHOWN] + "…"
    return "`" + shortened.replace("`", "'") + "`"
