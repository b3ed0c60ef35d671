"""A tool's result. Clients show a model either its text or its structured content, so each is enough."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Annotated, Any

import msgspec
from mcp.types import CallToolResult, TextContent
from pydantic import Field

from arbiter.mcp.untrusted import WARNING, cleaned
from engine.dates import duration, utc

Tool = Callable[..., Awaitable[CallToolResult]]

DEFAULT_WAIT_S = 45
"""Many clients give up on a call after 60 s."""
Timeout = Annotated[
    float, Field(ge=0, le=3600, description="The longest to wait, in seconds. Many clients allow only 60.")
]


def result(
    value: object, lines: Iterable[str], due_next: str, *, is_error: bool = False, **more: Any
) -> CallToolResult:
    """`value` gives the fields. In `lines` and `more`, strangers' text must be marked already."""
    fields = cleaned(msgspec.to_builtins(value)) | more
    text = "\n".join([*lines, f"Next: {due_next}"])
    if "<untrusted>" in text or "<untrusted>" in str(fields):
        text, fields["warning"] = f"{WARNING}\n{text}", WARNING
    return CallToolResult(
        content=[TextContent(type="text", text=text)],
        structured_content=fields | {"due_next": due_next},
        is_error=is_error,
    )


def by_deadline(deadline: int, now: float) -> str:
    """A model does not know the time, so it is told how much is left."""
    left_s = int(deadline - now)
    if left_s < 0:
        return f"at once, as the deadline was {utc(deadline)}"
    return f"by {utc(deadline)} ({duration(left_s)} from now)"
