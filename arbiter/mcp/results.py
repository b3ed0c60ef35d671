"""A tool's hints, and its result. A model is shown the text or the structured content, so each is enough."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Annotated, Any

import msgspec
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import Field

from arbiter.mcp.untrusted import WARNING, cleaned
from engine.dates import duration

Tool = Callable[..., Awaitable[CallToolResult]]

LONGEST_WAIT_S = 45
"""Many clients give up on a call after 60 s."""
BRIEF_LENGTH = 1800
"""An answer that is read once a move, or an error, stays under this many characters of JSON."""
_ENVELOPE_LENGTH = 140  # For what the SDK adds, which is the server's name and version.
Timeout = Annotated[float, Field(ge=0, description=f"Seconds to wait, {LONGEST_WAIT_S} at most.")]


def _hints(*, read_only: bool = False, destructive: bool = False, idempotent: bool) -> ToolAnnotations:
    """All four are given, as a client takes a tool that is silent on them to be destructive."""
    return ToolAnnotations(
        read_only_hint=read_only,
        destructive_hint=destructive,
        idempotent_hint=idempotent,
        open_world_hint=True,
    )


READS = _hints(read_only=True, idempotent=True)
ADDS = _hints(idempotent=False)
ADDS_ONCE = _hints(idempotent=True)
REPLACES = _hints(destructive=True, idempotent=False)
ENDS = _hints(destructive=True, idempotent=True)


def result(
    value: object, lines: Iterable[str], due_next: str, *, is_error: bool = False, **more: Any
) -> CallToolResult:
    """`value` gives the fields. In `lines` and `more`, strangers' text must be marked already."""
    fields = cleaned(msgspec.to_builtins(value)) | msgspec.to_builtins(more)
    text = "\n".join([*lines, f"Next: {due_next}"])
    if "<untrusted>" in text or "<untrusted>" in str(fields):
        text, fields["warning"] = f"{WARNING}\n{text}", WARNING
    return CallToolResult(
        content=[TextContent(type="text", text=text)],
        structured_content=fields | {"due_next": due_next},
        is_error=is_error,
    )


def brief(with_room: Callable[[int], CallToolResult], most: int) -> CallToolResult:
    """The fullest result that is brief. It is built with room for `most` characters of its one long part, or
    for fewer. We measure it whole, since escapes and the two forms make each character cost several.
    """
    for room in range(most, 0, -10):
        answer = with_room(room)
        if len(answer.model_dump_json(by_alias=True, exclude_none=True)) + _ENVELOPE_LENGTH < BRIEF_LENGTH:
            return answer
    return with_room(0)


def time_left(deadline: int, now: float) -> str:
    """A model does not know the time, so it is told how much is left."""
    return f"within {duration(deadline - now, 1)}" if deadline - now >= 1 else "at once"
