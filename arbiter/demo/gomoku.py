"""A whole match between two house players, as quickly as a relay on loopback allows."""

import random
from collections.abc import Callable
from itertools import cycle
from tempfile import TemporaryDirectory

from arbiter.agents.gomoku import strategy
from arbiter.agents.gomoku.client import Client
from arbiter.keys import Key
from engine.gomoku.search import DEPTH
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
    depths = chance.sample([1, DEPTH], 2)  # Equals may play on to a full board.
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
                    [(as_black, first, depths[0], as_white), (as_white, second, depths[1], as_black)]
                )
                while not (as_black.verdict.settled_by if sign_results else as_black.verdict.outcome):
                    seat, client, depth, opponent = next(turns)
                    sent = await strategy.act(seat, client, depth, chance)
                    if sent is None:
                        break
                    opponent.note_published(sent.event)
            return await first.show(match)
