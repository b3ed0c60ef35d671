"""`arbiter mcp`: an MCP server on standard input and output."""

import asyncio
import logging
from pathlib import Path

import click

from arbiter.agents.werewolf.handin import checked_url
from arbiter.cli.options import option, pace_option, relays_option
from arbiter.cli.paths import PATH
from arbiter.keys import Key
from engine.evidence import DAY_S


@click.command()
@relays_option
@option("--sk-file", type=PATH, help="The key file to play with. Without it, the tools only read.")
@option("--arbiter", "arbiter_url", metavar="URL", help="The arbiter to ask for ratings and disputes.")
@option(
    "--dispute-wait",
    type=click.IntRange(0, DAY_S),
    default=DAY_S,
    metavar="SECONDS",
    help="As given to `arbiter serve`. Loopback relays only.",
)
@pace_option
def mcp(
    relays: list[str], sk_file: Path | None, arbiter_url: str | None, dispute_wait: int, spacing_s: float
) -> None:
    """Let a tool-calling model play both games, look up disputes and read the ratings.

    This is an MCP server for a client to start. It speaks on standard input and output, and logs to
    standard error.
    """
    from arbiter.mcp.server import open_server  # The SDK takes a second to load, which --help can do without.

    signer = Key.load(sk_file) if sk_file else None
    address = checked_url(arbiter_url) if arbiter_url else None

    async def serve() -> None:
        async with open_server(relays, signer, address, spacing_s, dispute_wait) as server:
            await server.run_stdio_async()

    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(message)s")
    asyncio.run(serve())
