"""Following one game without polling.

Only the host's announcements can make something due, so we subscribe to those, and read the game when
one comes. A relay may also stop pushing without a word, so the clock can cause a read too:

- when a deadline passes;
- while an announcement is overdue or a read has failed, a little later each time;
- otherwise after half a phase, which leaves time to act in a phase whose start was never pushed.
"""

import asyncio
import logging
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
from engine.werewolf.protocol import PHASE_S

log = logging.getLogger(__name__)

_FIRST_RETRY_S = 2
_LONGEST_RETRY_S = 60
_SHORTEST_QUIET_S = 60


async def seats_until_over(player: Player) -> AsyncGenerator[Seat, None]:
    """The player's seat now, and again whenever it may have changed. Only the first read can raise."""
    async with sleep_until_news(player.pool, [player.announcements]) as sleep:
        seat = await player.read()
        yield seat
        retries = 0
        read_failed = False
        while not seat.is_over:
            if read_failed or not seat.is_complete or _awaits_the_host(seat):
                retries += 1
                retry_s = backoff_s(retries, _FIRST_RETRY_S, _LONGEST_RETRY_S)
                await sleep(retry_s if read_failed else min(retry_s, _quiet_s(seat)))
            else:
                retries = 0
                await sleep(_quiet_s(seat))
            try:
                seat = await player.read()
            except RelayError as error:
                log.warning("Trying again: %s", error)
                read_failed = True
            else:
                read_failed = False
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


def _deadline(view: PlayerView) -> int | None:
    return view.settings.signup_deadline if view.status == "open" and view.settings else view.deadline


def _awaits_the_host(seat: Seat) -> bool:
    """The game is between two phases, or past a deadline."""
    deadline = _deadline(seat.view)
    return seat.view.status == "playing" if deadline is None else seat.read_at > deadline


def _quiet_s(seat: Seat) -> float:
    """The longest that we rely on the subscription alone."""
    settings, deadline, now = seat.view.settings, _deadline(seat.view), time.time()
    quiet_s = max((settings.phase_secs if settings else PHASE_S) / 2, _SHORTEST_QUIET_S)
    if deadline is None or seat.read_at > deadline:
        return quiet_s
    return min(quiet_s, max(deadline + 1 - now, 0))
