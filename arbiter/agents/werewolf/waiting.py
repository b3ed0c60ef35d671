"""Following one game without polling.

Only the host's announcements can make something due, so we subscribe to those and read the game when
one comes. We also read it just after each deadline, which finds an announcement whose push was lost.
Beyond that, only a read that failed is repeated.
"""

import asyncio
import logging
import math
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from arbiter.agents.refusal import Refusal
from arbiter.agents.werewolf.player import Player
from arbiter.agents.werewolf.view import PlayerView, Seat
from arbiter.agents.werewolf.wake_up import sleep_until_news
from arbiter.relay.socket import RelayError
from arbiter.retry import backoff_s
from engine.werewolf.inbox import WerewolfItem

log = logging.getLogger(__name__)

_FIRST_RETRY_S = 2
_LONGEST_RETRY_S = 60


async def seats_until_over(player: Player) -> AsyncGenerator[Seat, None]:
    """The player's seat now, and again whenever it may have changed. Only the first read can raise."""
    async with sleep_until_news(player.pool, [player.announcements]) as sleep:
        seat = await player.read()
        yield seat
        failures = 0 if seat.is_complete else 1
        while not seat.is_over:
            retry_s = backoff_s(failures, _FIRST_RETRY_S, _LONGEST_RETRY_S) if failures else math.inf
            await sleep(min(retry_s, _until_deadline_s(seat)))
            try:
                seat = await player.read()
            except RelayError as error:
                log.warning("Trying again: %s", error)
                failures += 1
                continue
            failures = 0 if seat.is_complete else failures + 1
            yield seat


async def wait_until_due(player: Player, timeout_s: float | None) -> WerewolfItem | None:
    """None if the time runs out. The first read is never cut short."""
    clock = asyncio.get_running_loop().time
    give_up_at = None if timeout_s is None else clock() + max(0, timeout_s)
    async with aclosing(seats_until_over(player)) as seats:
        seat = await anext(seats)
        with suppress(TimeoutError):
            async with asyncio.timeout_at(give_up_at):
                while not (seat.due or seat.is_over):
                    seat = await anext(seats)
    if seat.is_over:
        raise _nothing_to_wait_for(seat.view)
    return seat.due


def _nothing_to_wait_for(view: PlayerView) -> Refusal:
    if view.status == "playing":
        return Refusal("not-a-player", "the game has started without you")
    if view.status == "cancelled":
        return Refusal("game-over", "the host has cancelled the game")
    return Refusal("game-over", f"the {view.winner} won" if view.winner else "the game has ended")


def _until_deadline_s(seat: Seat) -> float:
    view = seat.view
    deadline = view.settings.signup_deadline if view.status == "open" and view.settings else view.deadline
    if deadline is None or seat.read_at > deadline:
        return math.inf
    return max(deadline + 1 - time.time(), 0)
