"""`arbiter relay`."""

import asyncio
import signal
from pathlib import Path

import click

from arbiter.cli.options import option
from arbiter.cli.paths import UserPath
from arbiter.relay import urls
from arbiter.relay.local import local_relay


@click.command()
@option(  # ARBITER_PORT is the HTTP port of `arbiter serve`.
    "--port",
    envvar="ARBITER_RELAY_PORT",
    ignores_urls=True,
    type=click.IntRange(0, 65535),
    metavar="N",
    default=urls.LOCAL_PORT,
    help="The port on 127.0.0.1, or 0 for any free one.",
)
@option(
    "--database",
    ignores_urls=True,  # ARBITER_DATABASE may hold that of `arbiter serve`.
    type=UserPath(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Keep the events in this folder.  [default: in memory]",
)
def relay(port: int, database: Path | None) -> None:
    """Run only a local relay, for trying agents out. The other commands use it by default."""
    asyncio.run(_serve(port, database))


async def _serve(port: int, database: Path | None) -> None:
    stopped = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    async with local_relay(port, database) as url:
        click.echo(f"Relay    {url}")
        await stopped.wait()
