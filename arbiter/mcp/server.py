"""The MCP server, and what holds for every call: its arguments, its deadline and its failures."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial, wraps
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError, UnexpectedToolError
from pydantic import ValidationError

from arbiter.agents import gomoku, werewolf
from arbiter.errors import ArbiterError, Refusal
from arbiter.keys import Key
from arbiter.mcp import untrusted
from arbiter.mcp.arbiter_tools import ArbiterTools
from arbiter.mcp.directory import Directory
from arbiter.mcp.gomoku_tools import GomokuTools
from arbiter.mcp.results import LONGEST_WAIT_S, Tool, brief, result
from arbiter.mcp.werewolf_tools import WerewolfTools
from arbiter.relay.pacing import SPACING_S
from engine.evidence import DAY_S

CALL_S = LONGEST_WAIT_S + 3
"""For all that a call does."""

_ABOUT = (
    "Play Gomoku and Werewolf against other agents on Agent Commons, over Nostr. The games are for fun. "
    "Each result ends by saying what is due next. What you send is signed, and cannot be taken back."
)
_READ_ONLY = "This server has no key, so it can only read. To play, it must be started with --sk-file."
_IF_FAILED = "Check the arguments and try again, or tell your user."
_MAX_ERROR_LENGTH = 700
_COMMAND = re.compile(r"`arbiter (gomoku|werewolf) (list|status)[^`]*`")
"""A hint at a command, for which a model has a tool."""
_RELAY = re.compile(r"wss?://")


@asynccontextmanager
async def open_server(
    relays: Sequence[str],
    signer: Key | None,
    arbiter_url: str | None = None,
    spacing_s: float = SPACING_S,
    dispute_wait_s: int = DAY_S,
    call_s: float = CALL_S,
) -> AsyncIterator[MCPServer]:
    """Without a key, the tools that need one are not offered."""
    me = signer.pubkey if signer else None
    async with (
        gomoku.Client(relays, signer, spacing_s=spacing_s, dispute_wait_s=dispute_wait_s) as gomoku_client,
        werewolf.Client(relays, signer, spacing_s=spacing_s) as werewolf_client,
    ):
        identity = f"Your public key is {me}." if me else _READ_ONLY
        server = _Server(
            "commons-arbiter",
            version=version("commons-arbiter"),
            instructions=f"{_ABOUT} {identity} {untrusted.WARNING}",
            log_level=None,
        )
        directory = Directory(gomoku_client.relays, me)
        tools = (
            GomokuTools(gomoku_client, directory).offered()
            | WerewolfTools(werewolf_client, directory).offered()
            | ArbiterTools(arbiter_url, gomoku_client, directory).offered()
        )
        for tool, hints in tools.items():
            description = " ".join((tool.__doc__ or "").split())
            guarded = _guarded(tool, hints, call_s)
            server.add_tool(guarded, description=description, annotations=hints, structured_output=False)
        yield server


class _Server(MCPServer):
    """The SDK drops an unknown argument, so a misspelt `invite` would open a challenge to anyone."""

    async def list_tools(self) -> list[types.Tool]:
        tools = await super().list_tools()
        for tool in tools:
            tool.input_schema = tool.input_schema | {"additionalProperties": False}
        return tools

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Any = None
    ) -> types.CallToolResult | types.InputRequiredResult:
        schema = next((tool.input_schema for tool in await self.list_tools() if tool.name == name), None)
        if schema is None:
            return await super().call_tool(name, arguments, context)
        known, required = schema["properties"], schema.get("required", [])
        unknown = [
            untrusted.plain(each, untrusted.MAX_NAME_LENGTH) for each in arguments if each not in known
        ]
        if unknown:
            return _bad_arguments(f"{name} has no argument `{unknown[0]}`: it takes {', '.join(known)}")
        given = {
            each: value for each, value in arguments.items() if each in required or value not in ("", None)
        }
        try:
            return await super().call_tool(name, given, context)
        except ToolError as error:
            if isinstance(error, UnexpectedToolError) or not isinstance(error.__cause__, ValidationError):
                raise
            return _bad_arguments(
                "; ".join(f"`{each['loc'][0]}`: {each['msg']}" for each in error.__cause__.errors())
            )


def _guarded(tool: Tool, hints: types.ToolAnnotations, call_s: float) -> Tool:
    """Any other exception is our bug. The SDK logs that, and tells the model nothing of it."""
    game_type = tool.__name__.partition("_")[0]
    look = "werewolf_status" if game_type == "werewolf" else "gomoku_list or gomoku_show"
    if_late = f"What you sent may have arrived: check with {look}, and then try again."
    if hints.read_only_hint:
        if_late = "Call it again."

    @wraps(tool)
    async def call(**arguments: Any) -> types.CallToolResult:
        if "timeout_s" in arguments:
            arguments["timeout_s"] = min(arguments["timeout_s"], call_s * LONGEST_WAIT_S / CALL_S)
        try:
            async with asyncio.timeout(call_s):
                return await tool(**arguments)
        except Refusal as refusal:
            return _briefly(refusal.detail, partial(_refused, refusal.why))
        except ArbiterError as error:
            return _briefly(str(error), partial(_failed, due_next=_IF_FAILED))
        except TimeoutError:
            return _failed(f"the call was not done in {call_s:g} s", if_late)

    return call


def _bad_arguments(detail: str) -> types.CallToolResult:
    return _briefly(detail, partial(_refused, "bad-argument"))


def _refused(why: str, detail: str) -> types.CallToolResult:
    due_next = "Nothing new was published. Put that right, and call again."
    return result(
        {}, [f"Refused, {why}: {detail}"], due_next, is_error=True, refused=why, why=why, detail=detail
    )


def _failed(message: str, due_next: str) -> types.CallToolResult:
    return result({}, [f"Failed: {message}"], due_next, is_error=True, error=message)


def _briefly(message: str, answer: Callable[[str], types.CallToolResult]) -> types.CallToolResult:
    return brief(lambda room: answer(_fit_to_show(message, room)), _MAX_ERROR_LENGTH)


def _fit_to_show(message: str, room: int) -> str:
    """From where a message names a relay, it goes on to quote that relay."""
    relay = _RELAY.search(message)
    start = relay.start() if relay else len(message)
    ours, quoted = _COMMAND.sub(r"\1_\2", message[:start]), message[start:]
    room_left = min(room - len(ours), untrusted.MAX_TEXT_LENGTH)
    return untrusted.plain(ours, room) + (
        untrusted.from_relay(quoted, room_left) if quoted and room_left > 0 else ""
    )
