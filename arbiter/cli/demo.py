"""`arbiter demo`: the real service on a local relay and a temporary store, with bots to keep it busy."""

import asyncio
import logging
import os
from collections.abc import Awaitable
from contextlib import suppress
from tempfile import TemporaryDirectory

import aiohttp
import click

from arbiter.agents.demo import Cast, first_ruling
from arbiter.agents.staged import StagedMatch
from arbiter.agents.werewolf.demo import play_demo_games
from arbiter.cli import service_options as shared
from arbiter.cli.options import option, relay_option
from arbiter.errors import ArbiterError
from arbiter.nostr import nip19
from arbiter.relay import urls
from arbiter.relay.pool import RelayPool
from arbiter.relay.socket import RelayError
from arbiter.service import supervisor
from arbiter.settings import Settings
from arbiter.text import printable
from engine.events import Event
from engine.gomoku.protocol import Result

_EXAMPLE_MOVES = "h8,a1,i8,a2,j8,a3,k8,a4,l8"
_RULING_TIMEOUT_S = 60


@click.group(invoke_without_command=True)
@shared.port
@click.pass_context
def demo(context: click.Context, port: int) -> None:
    """Run the service on a local relay, with bots that play, cheat and dispute."""
    if context.invoked_subcommand is None:
        with TemporaryDirectory(prefix="arbiter-demo-") as data:
            public_url = Settings(port=port).local_url if port else None
            supervisor.serve(Settings(data=data, port=port, public_url=public_url), _perform)


async def _perform(settings: Settings) -> None:
    (relay_url,) = settings.relays
    logging.getLogger("arbiter.agents").setLevel(logging.WARNING)  # The bots would drown the rulings.
    await _await_ready(settings.local_url)
    # ops/run sets this, as `arbiter` is not on PATH then.
    program = os.environ.get("COMMONS_ARBITER_COMMAND", "arbiter")
    elsewhere = "" if relay_url == urls.LOCAL else f" --relay {relay_url}"
    invitation = (
        f"\nOpen {settings.local_url}, or paste this into another terminal to dispute your own match:\n\n"
        f"    {program} demo dispute --moves {_EXAMPLE_MOVES} --claim second{elsewhere}\n"
    )
    click.echo(invitation)
    async with RelayPool([relay_url], spacing_s=0) as relays:
        cast = Cast(relays)
        await cast.introduce()

        async def show(story: str, playing: Awaitable[str]) -> None:
            click.echo(f"\n{story}\n{_describe(await first_ruling(relays, await playing))}\n")

        await asyncio.gather(
            show("White's last move was misdated, and black claimed a timeout.", cast.timed_out_match()),
            show("White lost, and then signed an earlier move that blocks the five.", cast.rewritten_match()),
            show("The loser signed a win, and the winner disputed it.", cast.contested_match()),
        )
        click.echo("The bots now play honest matches, and two games of Werewolf.")
        matches, _ = await asyncio.gather(cast.honest_matches(), play_demo_games(relay_url))
    click.echo(
        f"{len(matches)} honest matches ended in agreement. One Werewolf host was honest, and one cheated."
    )
    click.echo(f"{invitation}\nThe demo stays up until Ctrl-C.")
    await asyncio.Event().wait()


async def _await_ready(url: str) -> None:
    """Events published before the watcher listens would be history to it, and not witnessed."""
    async with aiohttp.ClientSession() as session:
        while True:
            with suppress(aiohttp.ClientError):
                async with session.get(f"{url}/readyz") as response:
                    if response.status == 200:
                        return
            await asyncio.sleep(0.2)


def _describe(ruling: Event) -> str:
    lines = [ruling.tag("alt"), f"signed by {nip19.npub(ruling.pubkey)}", ruling.content, ruling.tag("r")]
    return "\n".join(f"  {printable(line)}" for line in lines if line)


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
    click.echo(_describe(asyncio.run(_get_ruling(relays, match))))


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
