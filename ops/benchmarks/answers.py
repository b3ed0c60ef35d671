"""How much a model must read to play a whole Gomoku match over MCP, as Black against a script."""

import asyncio
import json
import os
import tempfile
from typing import Any

from mcp import Client
from mcp.types import CallToolResult, TextContent

from arbiter.agents import gomoku
from arbiter.keys import Key
from arbiter.mcp.server import open_server
from arbiter.relay.local import local_relay
from ops.benchmarks.bench import report, won_game

PLIES = 41


async def run() -> None:
    for name, in_one_call in (("gomoku_play", True), ("gomoku_wait and gomoku_move", False)):
        forms = [both_forms(answer) for answer in await answers(in_one_call)]
        text, structured = (sum(map(len, form)) for form in zip(*forms, strict=True))
        figures = f"{len(forms)} calls, {text:,} characters of text or {structured:,} structured"
        report(f"A match of {PLIES} plies by {name}", figures)


def both_forms(answer: CallToolResult) -> tuple[str, str]:
    text = "".join(part.text for part in answer.content if isinstance(part, TextContent))
    return text, json.dumps(answer.structured_content, separators=(",", ":"))


async def answers(in_one_call: bool) -> list[CallToolResult]:
    """Every answer that the model gets, from its challenge to its signed result."""
    moves, found = won_game(PLIES), []

    async def call(name: str, **arguments: Any) -> Any:
        found.append(await tools.call_tool(name, arguments))
        assert not found[-1].is_error, found[-1]
        return found[-1].structured_content

    async def play_white() -> None:
        async for item in white.inbox(types=["turn"]):
            await white.move(item.id, moves[len(item.moves)])

    with tempfile.TemporaryDirectory() as os.environ["XDG_STATE_HOME"]:
        async with (
            local_relay(0) as url,
            gomoku.Client([url], Key.generate(), spacing_s=0) as white,
            open_server([url], Key.generate(), spacing_s=0) as server,
            Client(server) as tools,
        ):
            match = (await call("gomoku_challenge"))["match"]
            await white.accept(match)
            opponent = asyncio.create_task(play_white())
            for point in moves[::2]:
                if not in_one_call:
                    await call("gomoku_wait")
                await call("gomoku_play" if in_one_call else "gomoku_move", match=match, point=point)
            if not in_one_call:
                await call("gomoku_finish", match=match)
            opponent.cancel()
            await asyncio.wait([opponent])
    return found
