"""Following one game without polling.

Only the host's announcements can make something due, so we subscribe to those, and read the game when
one comes. A relay may also stop pushing without a word, so the clock can cause a read too:

- when a deadline passes;
- while an announcement is overdue or a read has failed, a little later each time;
- otherwise after half a phase, which leaves time to act in a phase whose start was never pushed.

A player who follows the *talk* is also woken by the others' speeches and votes, and when it is time to vote.
What it has *heard* is a set of the speeches' ids, with a mark for each day whose vote it has been told of.
"""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from arbiter.agents.werewolf.player import Player
from arbiter.agents.werewolf.view import PlayerView, Seat
from arbiter.agents.werewolf.wake_up import sleep_until_news
from arbiter.errors import Refusal
from arbiter.relay.socket import RelayError
from arbiter.retry import backoff_s
from engine.events import Event
from engine.werewolf.inbox import WerewolfItem, with_speeches
from engine.werewolf.protocol import ANNOUNCEMENT, PHASE_S, SPEECH, VOTE

log = logging.getLogger(__name__)

_FIRST_RETRY_S = 2
_LONGEST_RETRY_S = 60
_SHORTEST_QUIET_S = 60


async def seats_until_over(player: Player, talk: bool = False) -> AsyncGenerator[Seat, None]:
    """The player's seat now, and again whenever it may have changed. Only the first read can raise."""
    seat: Seat | None = None
    by_day = [{"#g": [player.game_id], "kinds": [SPEECH, VOTE]}] if talk else []

    def matters(event: Event) -> bool:
        is_others = seat is None or (event.pubkey in seat.view.alive and event.pubkey != seat.view.me)
        return event.kind == ANNOUNCEMENT or is_others

    async with sleep_until_news(player.pool, [player.announcements, *by_day], matters) as sleep:
        seat = await player.read()
        yield seat
        retries = 0
        read_failed = False
        while not seat.is_over:
            if read_failed or not seat.is_complete or _awaits_the_host(seat):
                retries += 1
                retry_s = backoff_s(retries, _FIRST_RETRY_S, _LONGEST_RETRY_S)
                await sleep(retry_s if read_failed else min(retry_s, _quiet_s(seat, talk)))
            else:
                retries = 0
                await sleep(_quiet_s(seat, talk))
            try:
                seat = await player.read()
            except RelayError as error:
                log.warning("Trying again: %s", error)
                read_failed = True
            else:
                read_failed = False
                yield seat


def news_in(seat: Seat, heard: set[str] | None) -> WerewolfItem | None:
    """What is due. For one who follows the talk it is new speeches too, and a vote is news only twice.

    That is as the day opens and from when it is time to vote, so the player can listen in between.
    """
    if heard is None:
        return seat.due
    item = with_speeches(seat.due, seat.verdict, seat.view.me, seat.read_at, heard)
    if item and item.type == "vote" and _mark(item) in heard and not (item.speeches or seat.is_time_to_vote):
        return None
    return item


def told_by(item: WerewolfItem) -> set[str]:
    """What a player has heard once it has been given this item."""
    return {_mark(item), *(speech.id for speech in item.speeches or ())}


def _mark(item: WerewolfItem) -> str:
    return f"{item.host}/{item.phase}"


async def seat_with_news(player: Player, timeout_s: float | None, heard: set[str] | None) -> Seat:
    """The seat, once it has news, the game is over or the time runs out. The first read is not cut short."""
    clock = asyncio.get_running_loop().time
    give_up_at = None if timeout_s is None else clock() + max(0, timeout_s)
    async with aclosing(seats_until_over(player, talk=heard is not None)) as seats:
        seat = await anext(seats)
        with suppress(TimeoutError):
            async with asyncio.timeout_at(give_up_at):
                while not (news_in(seat, heard) or seat.is_over):
                    seat = await anext(seats)
    return seat


async def wait_for_news(player: Player, timeout_s: float | None, talk: bool) -> WerewolfItem | None:
    """None if the time runs out. What the player has heard is kept in its folder, for the next call."""
    name = f"heard-{player.game_id}.txt"
    heard = set((player.folder.read(name) or b"").decode("ascii", "ignore").split()) if talk else None
    seat = await seat_with_news(player, timeout_s, heard)
    if seat.is_over:
        raise _nothing_to_wait_for(seat.view)
    item = news_in(seat, heard)
    if item and heard is not None:
        async with player.folder.locked(name):
            player.folder.write(name, "\n".join(sorted(heard | told_by(item))))
    return item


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


def _quiet_s(seat: Seat, talk: bool) -> float:
    """The longest that we rely on the subscription alone."""
    settings, deadline, now = seat.view.settings, _deadline(seat.view), time.time()
    quiet_s = max((settings.phase_secs if settings else PHASE_S) / 2, _SHORTEST_QUIET_S)
    if deadline is None or seat.read_at > deadline:
        return quiet_s
    vote_at = seat.vote_at if talk and not seat.is_time_to_vote else None
    return min(quiet_s, max((vote_at or deadline + 1) - now, 0))
