"""A whole match between two house players, as quickly as a relay on loopback allows."""

import asyncio
import random
from collections.abc import Callable
from itertools import cycle
from tempfile import TemporaryDirectory

from arbiter.agents.gomoku import strategy
from arbiter.agents.gomoku.client import Client
from arbiter.agents.gomoku.levels import LEVELS
from arbiter.agents.gomoku.sender import Sent
from arbiter.keys import Key
from engine.gomoku.inbox import is_turn_of
from engine.gomoku.verdict import Verdict


async def play_demo_match(
    relay_url: str,
    black: Key,
    white: Key,
    clock: Callable[[], float],
    seed: int,
    *,
    sign_results: bool = True,
) -> Verdict:
    """Play one game by invitation, with dates from `clock`. The same seed gives the same moves.

    The players hand each other what they publish, so other matches of these keys are left alone.
    """
    chance = random.Random(seed)
    strengths = chance.sample(
        [LEVELS[2].strength, LEVELS[4].strength], 2
    )  # Equals may play on to a full board.
    with TemporaryDirectory(prefix="arbiter-demo-") as journal:
        first, second = (
            Client([relay_url], signer, clock=clock, spacing_s=0, journal=journal)
            for signer in (black, white)
        )
        async with first, second:
            match = (await first.challenge(white.pubkey)).match
            await second.accept(match)
            async with first.seat(match) as as_black, second.seat(match) as as_white:
                turns = cycle(
                    [(as_black, first, strengths[0], as_white), (as_white, second, strengths[1], as_black)]
                )
                while not (as_black.verdict.settled_by if sign_results else as_black.verdict.outcome):
                    seat, client, strength, opponent = next(turns)
                    sent: Sent | None
                    if is_turn_of(seat.verdict, client.pubkey):
                        sent = await seat.move(
                            await asyncio.to_thread(strength.move, seat.verdict.moves, chance)
                        )
                    else:
                        sent = await strategy.settle(seat, client)
                    if sent is None:
                        break
                    opponent.note_published(sent.event)
            return await first.show(match)
