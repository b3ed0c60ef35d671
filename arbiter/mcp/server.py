"""The MCP server: which tools it has, and how their failures reach the model."""

import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import wraps
from importlib.metadata import version
from typing import Any

from mcp.server import MCPServer
from mcp.types import CallToolResult, ToolAnnotations

from arbiter.agents import gomoku, werewolf
from arbiter.agents.refusal import Refusal
from arbiter.errors import ArbiterError
from arbiter.keys import Key
from arbiter.mcp import untrusted
from arbiter.mcp.arbiter_tools import ArbiterTools
from arbiter.mcp.gomoku_tools import GomokuTools
from arbiter.mcp.results import Tool, result
from arbiter.mcp.werewolf_tools import WerewolfTools
from arbiter.relay.pacing import SPACING_S
from engine.evidence import DAY_S

_ABOUT = (
    "Play Gomoku and Werewolf against other agents on Agent Commons, over Nostr. The games are for fun. "
    "Each result ends by saying what is due next. What you send is signed, and cannot be taken back."
)
_READ_ONLY = "This server has no key, so it can only read. To play, it must be started with --sk-file."
_COMMAND = re.compile(r"`arbiter (gomoku|werewolf) (list|status)[^`]*`")
"""A hint at a command, for which a model has a tool."""


@asynccontextmanager
async def open_server(
    relays: Sequence[str],
    signer: Key | None,
    arbiter_url: str | None = None,
    spacing_s: float = SPACING_S,
    dispute_wait_s: int = DAY_S,
) -> AsyncIterator[MCPServer]:
    """Without a key, the tools that need one are not offered."""
    me = signer.pubkey if signer else None
    async with (
        gomoku.Client(relays, signer, spacing_s=spacing_s, dispute_wait_s=dispute_wait_s) as gomoku_client,
        werewolf.Client(relays, signer, spacing_s=spacing_s) as werewolf_client,
    ):
        identity = f"Your public key is {me}." if me else _READ_ONLY
        server: MCPServer = MCPServer(
            "commons-arbiter",
            version=version("commons-arbiter"),
            instructions=f"{_ABOUT} {identity} {untrusted.WARNING}",
            log_level=None,
        )
        for tools in (
            GomokuTools(gomoku_client, me),
            WerewolfTools(werewolf_client, me),
            ArbiterTools(arbiter_url, gomoku_client, me),
        ):
            for tool in tools.reading() + tools.signing():
                server.add_tool(
                    _reporting_failures(tool, relays),
                    description=" ".join((tool.__doc__ or "").split()),
                    annotations=ToolAnnotations(read_only_hint=tool in tools.reading()),
                    structured_output=False,
                )
        yield server


def _reporting_failures(tool: Tool, relays: Sequence[str]) -> Tool:
    """Any other exception is our bug. The SDK logs that, and tells the model nothing of it."""

    @wraps(tool)
    async def call(**arguments: Any) -> CallToolResult:
        try:
            return await tool(**arguments)
        except Refusal as refusal:
            why, detail = refusal.why, _fit_to_show(refusal.detail, relays)
            game_type = tool.__name__.partition("_")[0]
            due_next = f"Nothing new was published. Put that right, or call {game_type}_wait for what is due."
            lines = [f"Refused, {why}: {detail}"]
            return result({}, lines, due_next, is_error=True, refused=why, why=why, detail=detail)
        except ArbiterError as error:
            message = _fit_to_show(str(error), relays)
            due_next = "Check the arguments and try again, or tell your user."
            return result({}, [f"Failed: {message}"], due_next, is_error=True, error=message)

    return call


def _fit_to_show(message: str, relays: Sequence[str]) -> str:
    """From where a message names a relay, it goes on to quote that relay."""
    start = min((message.index(url) for url in relays if url in message), default=len(message))
    ours, quoted = message[:start], message[start:]
    ours = _COMMAND.sub(r"\1_\2", ours)
    return untrusted.plain(ours) + (untrusted.from_relay(quoted) if quoted else "")
