"""`arbiter demo`: the real service on a local relay and a temporary store, with bots to keep it busy."""

import asyncio
from tempfile import TemporaryDirectory

import click

from arbiter.cli import service_options as shared
from arbiter.cli.options import option, relay_option
from arbiter.demo.cast import first_ruling
from arbiter.demo.script import describe_ruling, perform
from arbiter.demo.staged import StagedMatch
from arbiter.errors import ArbiterError
from arbiter.relay import urls
from arbiter.relay.pool import RelayPool
from arbiter.relay.socket import RelayError
from arbiter.service import supervisor
from arbiter.settings import Settings
from engine.events import Event
from engine.gomoku.protocol import Result

_RULING_TIMEOUT_S = 60


@click.group(invoke_without_command=True)
@shared.port
@click.pass_context
def demo(context: click.Context, port: int) -> None:
    """Run the service on a local relay, with bots that play, cheat and dispute."""
    if context.invoked_subcommand is None:
        with TemporaryDirectory(prefix="arbiter-demo-") as data:
            public_url = Settings(port=port).local_url if port else None
            settings = Settings(data=data, port=port, public_url=public_url, house=True, spacing_s=0)
            supervisor.serve(settings, perform)


@demo.command()
@option(
    "--moves", required=True, metavar="h8,a1,…", help="The points played, black first. `resign` may end them."
)
@option(
    "--claim",
    type=click.Choice(["first", "second", "draw"]),
    help="The result that is claimed.  [default: a win for the loser]",
)
@option("--timeout", is_flag=True, help="The player who moved last claims a timeout.")
@relay_option([urls.LOCAL], f"The demo's relay.  [default: {urls.LOCAL}]")
def dispute(moves: str, claim: Result | None, timeout: bool, relays: list[str]) -> None:
    """Sign a match of your own with throwaway keys, dispute it, and print the ruling."""
    if not all(map(urls.is_loopback, relays)):
        raise ArbiterError(
            "a made-up match goes only to a relay on loopback: give the one that `arbiter demo` printed"
        )
    match = StagedMatch(moves.replace(",", " ").split())
    match.dispute(claim, timeout=timeout)
    click.echo(describe_ruling(asyncio.run(_get_ruling(relays, match))))


async def _get_ruling(relay_urls: list[str], match: StagedMatch) -> Event:
    try:
        async with RelayPool(relay_urls, spacing_s=0) as relays, asyncio.timeout(_RULING_TIMEOUT_S):
            for event in match.events:
                await relays.publish_or_raise(event)
            click.echo(f"Disputed match {match.id}. Waiting for the ruling…")
            return await first_ruling(relays, match.id)
    except RelayError as error:
        raise ArbiterError(f"{error}: start `arbiter demo` first, and give its --relay") from None
    except TimeoutError:
        raise ArbiterError(
            f"no ruling came in {_RULING_TIMEOUT_S} s: is an arbiter watching that relay?"
        ) from None
