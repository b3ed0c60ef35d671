"""Simple players, to fill a table.

All bots in a phase draw the same order of suspicion, so their votes agree and games end. Each departs
from it where its role knows better.
"""

import asyncio
import logging
import random
import tempfile
from collections.abc import Sequence
from pathlib import Path

from arbiter.agents.werewolf.player import Player, player_in
from arbiter.agents.werewolf.view import PlayerView, Seat
from arbiter.agents.werewolf.wake_up import sleep_until_news
from arbiter.errors import ArbiterError
from arbiter.keys import Key
from arbiter.relay.pacing import SPACING_S
from engine.werewolf.wording import short

log = logging.getLogger(__name__)

NAMES = ("Alder", "Birch", "Cedar", "Elm", "Fir", "Hazel", "Larch", "Maple", "Rowan")
_POLL_S = 5
_ACCUSATIONS = (
    "{} has been very quiet.",
    "I do not trust {}.",
    "Where was {} last night?",
    "My vote goes to {}.",
    "Something about {} does not add up.",
)


async def play_bots(
    game_id: str,
    signers: Sequence[Key | None],
    relays: list[str],
    host: str | None,
    spacing_s: float = SPACING_S,
) -> list[PlayerView]:
    """Play to the end, and give each bot's last view. None stands for a throwaway key."""

    async def play_one(signer: Key | None, name: str) -> PlayerView:
        home = None if signer else Path(scratch)
        async with player_in(game_id, signer or Key.generate(), relays, host, spacing_s, home) as player:
            return await play(player, name)

    with tempfile.TemporaryDirectory() as scratch:
        names = random.sample(NAMES, len(signers))
        bots = [asyncio.create_task(play_one(*each)) for each in zip(signers, names, strict=True)]
        try:
            return await asyncio.gather(*bots)
        finally:
            for bot in bots:
                bot.cancel()
            await asyncio.wait(bots)


async def play(player: Player, name: str) -> PlayerView:
    """Join, and play until the game ends or starts without us."""
    await player.join(name)
    log.info("%s (%s) signed up.", name, short(player.signer.pubkey))
    async with sleep_until_news(player.pool, [player.announcements]) as sleep:
        while True:
            try:
                seat = await player.read()
                if seat.is_over:
                    return seat.view
                if seat.due:
                    await _take_turn(player, seat)
            except ArbiterError as error:
                log.warning("%s will try again: %s", name, error)
            await sleep(_POLL_S)


async def _take_turn(player: Player, seat: Seat) -> None:
    view, target = seat.view, choose(seat.view)
    if view.due != "vote":
        await player.act(seat, target)
        return
    if not any(speech.player == view.me for speech in view.timeline[-1].speeches):
        line = (
            "I am the seer, and {} is a wolf."
            if target in _found(view, "wolf")
            else random.choice(_ACCUSATIONS)
        )
        await player.say(seat, line.format(view.names.get(target, short(target))))
    await player.vote(seat, target)


def choose(view: PlayerView) -> str:
    """A legal target for what is due."""
    suspects = sorted(view.alive)
    if view.due == "protect":
        return random.choice(suspects)
    if view.due == "vote":  # The same seed for every bot, so that their votes agree.
        random.Random(f"{view.id} {view.phase}").shuffle(suspects)
    else:
        random.shuffle(suspects)
    known_wolves = _found(view, "wolf")
    avoided = [view.me, *view.wolves, *_found(view, "not-wolf")]
    if view.due == "see":  # Checking a known wolf again would teach the seer nothing.
        preferred, avoided = [], avoided + known_wolves
    else:
        preferred = known_wolves
    legal = [each for each in suspects if each in view.targets]
    return min(legal, key=lambda each: (each not in preferred, each in avoided))


def _found(view: PlayerView, sight: str) -> list[str]:
    return [answer.target for answer in view.seer_results if answer.result == sight]
