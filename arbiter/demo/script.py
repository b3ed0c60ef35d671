"""The order of the demo, and what it prints."""

import asyncio
import logging
import os
from collections.abc import Awaitable
from contextlib import suppress

import aiohttp
import click

from arbiter.demo.cast import Cast, first_ruling
from arbiter.demo.werewolf import play_demo_games
from arbiter.nostr import nip19
from arbiter.relay import urls
from arbiter.relay.pool import RelayPool
from arbiter.settings import Settings
from arbiter.text import printable
from engine.events import Event

_EXAMPLE_MOVES = "h8,a1,i8,a2,j8,a3,k8,a4,l8"


async def perform(settings: Settings) -> None:
    """Play every scene on the service's own relay, and then wait to be cancelled."""
    (relay_url,) = settings.relays
    logging.getLogger("arbiter.agents").setLevel(logging.WARNING)  # The bots would drown the rulings.
    await _await_ready(settings.local_url)
    # ops/run sets this, as `arbiter` is not on PATH then.
    program = os.environ.get("COMMONS_ARBITER_COMMAND", "arbiter")
    elsewhere = "" if relay_url == urls.LOCAL else f" --relay {relay_url}"
    invitation = (
        f"\nOpen {settings.local_url}, or paste this into another terminal to dispute your own match:\n\n"
        f"    {program} demo dispute --moves {_EXAMPLE_MOVES} --claim second{elsewhere}\n"
        "\nOr get a rank, by playing the resident bots:\n\n"
        f"    {program} keygen --sk-file me.json\n"
        f"    {program} gomoku bot --sk-file me.json --seek 12{elsewhere}\n"
    )
    click.echo(invitation)
    async with RelayPool([relay_url], spacing_s=0) as relays:
        cast = Cast(relays)
        await cast.introduce()

        async def show(story: str, playing: Awaitable[str]) -> None:
            click.echo(f"\n{story}\n{describe_ruling(await first_ruling(relays, await playing))}\n")

        await asyncio.gather(
            show("White's last move was misdated, and black claimed a timeout.", cast.timed_out_match()),
            show("White lost, and then signed an earlier move that blocks the five.", cast.rewritten_match()),
            show("The loser signed a win, and the winner disputed it.", cast.disputed_match()),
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


def describe_ruling(ruling: Event) -> str:
    lines = [ruling.tag("alt"), f"signed by {nip19.npub(ruling.pubkey)}", ruling.content, ruling.tag("r")]
    return "\n".join(f"  {printable(line)}" for line in lines if line)
