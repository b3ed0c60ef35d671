"""One player's inbox, kept up to date by subscription.

We subscribe first and read second, so that no event falls between the two. From then on a pushed event is
added to its match's view in memory, and costs no request. A match is read by itself only when it is new to
us, or when a push cannot be trusted to tell the whole story. Everything is read again when a subscription
starts again, and every five minutes in case a relay has stopped pushing without a word.

All the work is done while the caller waits. In between, pushes only queue up, within a limit of bytes:
past it they are dropped, and their matches are read instead.
"""

import asyncio
import logging
import math
from collections.abc import AsyncGenerator, Awaitable, Callable, Collection
from contextlib import suppress

from msgspec.structs import replace

from arbiter.agents.gomoku.fetching import (
    MATCH_LIFE_S,
    Judge,
    NoSuchMatch,
    ago,
    find_challenges,
    find_old_turns,
    judge_each,
    matches_named,
    read_own_events,
)
from arbiter.agents.gomoku.listening import Listener
from arbiter.agents.gomoku.seat import Seat
from arbiter.agents.gomoku.sender import Sender
from arbiter.agents.gomoku.view import MatchView
from arbiter.errors import ArbiterError
from arbiter.relay.socket import RelayError
from arbiter.relay.witness import Sighting
from arbiter.retry import backoff_s
from arbiter.text import printable
from engine.bounds import json_size
from engine.events import Event
from engine.evidence import DAY_S
from engine.gomoku.inbox import GomokuItem, inbox, is_turn_of, last_activity
from engine.gomoku.protocol import ACCEPT, CHALLENGE, MOVE, RESULT, RULING, invitee
from engine.gomoku.verdict import Verdict
from engine.inbox import Inbox, merge

log = logging.getLogger(__name__)

SAFETY_READ_S = 300
_SUBSCRIBE_WAIT_S = 2  # For every relay, so that one first read serves them all.
_LEAST_GAP_S = 1  # Between two rounds of reading, so that junk does not set our pace.
_MAX_PUSHED_BYTES = 4 * 1024 * 1024  # For one match, since it was last read.
_WATCH_READ_S = 15
_CROSSING_S = 3600
_MAX_KEPT_INVITATIONS = 1000


class Follower:
    """Its `on_push` and `on_subscribed` are to be called for as long as it is used."""

    def __init__(
        self,
        sender: Sender,
        subscriptions: int,
        types: Collection[str],
        read_view: Callable[[str], Awaitable[MatchView]],
        judge: Judge,
        dispute_wait_s: int,
    ) -> None:
        self._sender, self._relays, self._me, self._types = sender, sender.relays, sender.signer.pubkey, types
        self._read_view, self._judge = read_view, judge
        self._clock, self._dispute_wait_s = sender.clock, dispute_wait_s
        self._timer = asyncio.get_running_loop().time

        self._views: dict[str, MatchView] = {}
        self._pushed: dict[str, dict[str, tuple[Event, Sighting]]] = {}
        """For every match that we follow, read yet or not: the events that its view has still to take in."""
        self._pushed_bytes: dict[str, int] = {}
        self._check_at: dict[str, int | None] = {}
        self._to_read: set[str] = set()
        self._finished: set[str] = set()
        self._invitations: dict[str, Inbox] = {}
        self._given_at: dict[str, float] = {}
        """When `next_item` last gave each of the items that are still due."""

        self._read_all_at: float = 0
        self._may_read_at = 0 if subscriptions else self._timer() + _SUBSCRIBE_WAIT_S
        self._subscriptions, self._failed_rounds = subscriptions, 0
        self._has_read = False
        self._error: RelayError | None = None
        """Why no relay could be read in the last round."""
        self._news = asyncio.Event()

    async def wait(self, timeout_s: float | None) -> list[GomokuItem]:
        """The relays are read once however short the time is. Their silence is an error, not an answer."""
        give_up_at = math.inf if timeout_s is None else self._timer() + max(0, timeout_s)
        while True:
            items, changes_at = await self._current()
            if items:
                return items
            if self._has_read and self._timer() >= give_up_at:
                if self._error:
                    raise self._error
                return []
            await self._sleep(changes_at, give_up_at if self._has_read else math.inf)

    async def next_item(self) -> GomokuItem:
        """The most urgent item not given yet. Any but an invitation is given again if it stays due."""
        while True:
            items, changes_at = await self._current()
            names = [_name(item) for item in items]
            self._given_at = {name: self._given_at[name] for name in names if name in self._given_at}
            for name, item in zip(names, items, strict=True):
                if self._timer() >= self._given_at.get(name, -math.inf) + SAFETY_READ_S:
                    self._given_at[name] = math.inf if item.type == "invitation" else self._timer()
                    return item
            await self._sleep(changes_at, min(self._given_at.values(), default=math.inf) + SAFETY_READ_S)

    def on_subscribed(self) -> None:
        self._subscriptions += 1
        self._read_all_at = 0
        if self._subscriptions == len(self._relays.urls) and not self._has_read:
            self._may_read_at = 0
        self._may_read_at = min(self._may_read_at, self._timer() + _LEAST_GAP_S)
        self._news.set()

    def on_push(self, event: Event, sighting: Sighting) -> None:
        if event.pubkey == self._me and event.kind in (CHALLENGE, ACCEPT, MOVE):
            for match_id in matches_named([event]):
                self._follow(match_id)
        elif event.kind == CHALLENGE:
            self._note_invitation(event)
        for match_id in event.tag_values("g"):
            if match_id in self._pushed and event.kind != CHALLENGE:
                self._queue(match_id, event, sighting)

    def _follow(self, match_id: str) -> None:
        self._invitations.pop(match_id, None)
        if match_id not in self._pushed and match_id not in self._finished:
            self._pushed[match_id], self._pushed_bytes[match_id] = {}, 0
            self._to_read.add(match_id)
            self._news.set()

    def _queue(self, match_id: str, event: Event, sighting: Sighting) -> None:
        view = self._views.get(match_id)
        if view and event.id in view.events:
            return
        if view and view.verdict.second and event.pubkey not in view.verdict.players:
            # Of a stranger's events, only these can count. They are rare, so the match is simply read.
            may_be_ruling = event.kind == RULING and view.verdict.dispute
            if may_be_ruling or (event.kind == ACCEPT and not view.verdict.invited):
                self._to_read.add(match_id)
                self._news.set()
            return
        self._pushed_bytes[match_id] += json_size(event)
        if self._pushed_bytes[match_id] <= _MAX_PUSHED_BYTES:
            self._pushed[match_id].setdefault(event.id, (event, sighting))
        else:
            self._to_read.add(match_id)
        self._news.set()

    def _note_invitation(self, challenge: Event) -> None:
        """Only the invitee can accept, so an invitation is open until we do, and needs no read."""
        if invitee(challenge) != self._me or challenge.id in self._pushed or challenge.id in self._finished:
            return
        verdict = self._judge(challenge.id, [challenge])
        if verdict and verdict.first != self._me:
            self._invitations[challenge.id] = inbox(verdict, self._me, int(self._clock()))
            self._news.set()
        if len(self._invitations) > 2 * _MAX_KEPT_INVITATIONS:
            kept = merge(self._invitations.values(), _MAX_KEPT_INVITATIONS).items
            self._invitations = {item.id: Inbox((item,)) for item in kept}

    async def _current(self) -> tuple[list[GomokuItem], int | None]:
        """The inbox, after whatever reading is due."""
        self._news.clear()
        if self._timer() >= self._next_read_at():
            await self._read()
        now = int(self._clock())
        inboxes = list(self._invitations.values())
        for match_id, view in list(self._views.items()):
            pushed, self._pushed[match_id] = self._pushed[match_id], {}
            if pushed or (view.changes_at is not None and now >= view.changes_at):
                before = view.verdict
                view.take_in(pushed.values())
                if pushed and _has_versions(view.verdict):  # Only the journal knows which we answered.
                    view.verdict = before
                    self._to_read.add(match_id)
            check_at = Seat(view, self._sender).next_check_at()
            if now >= min(filter(None, [check_at, self._check_at.get(match_id)]), default=math.inf):
                self._to_read.add(match_id)  # Each read sends what is due by itself.
            self._check_at[match_id] = check_at
            if self._has_unreported_result(view.verdict, now):
                # The opponent may have signed already, but programs wait for this item to learn of the end.
                unsigned = replace(view.verdict, status="ended", results=[])
                inboxes.append(inbox(unsigned, self._me, now))
            elif self._is_over(view.verdict, now):
                self._forget(match_id)
                self._finished.add(match_id)
            else:
                inboxes.append(inbox(view.verdict, self._me, now, self._dispute_wait_s))
                inboxes.append(Inbox(changes_at=view.changes_at))
                inboxes.append(Inbox(changes_at=check_at if check_at and check_at > now else None))
        items, changes_at = merge(inboxes)
        wanted = (item for item in items if not self._types or item.type in self._types)
        return [item for item in wanted if isinstance(item, GomokuItem)], changes_at

    def _is_over(self, verdict: Verdict, now: int) -> bool:
        """A move may yet cross with a timeout claim (G7), so such a match is followed a little longer."""
        if verdict.settled_by == "timeout" and verdict.timeout:
            return now > verdict.timeout.claimed_at + _CROSSING_S
        is_lost_seat = verdict.second is not None and self._me not in verdict.players
        is_abandoned = now > last_activity(verdict) + MATCH_LIFE_S and not is_turn_of(verdict, self._me)
        return is_lost_seat or is_abandoned or (verdict.status == "final" and not verdict.contested)

    def _next_read_at(self) -> float:
        return max(self._may_read_at, 0 if self._to_read else self._read_all_at)

    async def _sleep(self, changes_at: int | None, at_most_until: float) -> None:
        duration_s = min(self._next_read_at(), at_most_until) - self._timer()
        if changes_at is not None:
            duration_s = min(duration_s, changes_at - self._clock())
        with suppress(TimeoutError):
            async with asyncio.timeout(duration_s):
                await self._news.wait()

    async def _read(self) -> None:
        """One round. Only the very first may raise, since then the fault is likely to be the caller's."""
        went_well = True
        try:
            if self._timer() >= self._read_all_at:
                self._read_all_at = self._timer() + SAFETY_READ_S
                await self._find_matches()
            for match_id in list(self._to_read):
                went_well &= await self._read_match(match_id)
            self._error = None
        except RelayError as error:
            if not self._has_read:
                raise
            log.warning("Cannot read the inbox, and will try again: %s", printable(str(error)))
            self._error, self._read_all_at, went_well = error, 0, False
        self._has_read = True
        self._failed_rounds = 0 if went_well else self._failed_rounds + 1
        self._may_read_at = self._timer() + backoff_s(self._failed_rounds + 1, _LEAST_GAP_S, SAFETY_READ_S)

    async def _find_matches(self) -> None:
        now = self._clock()
        own, _ = await read_own_events(self._relays, self._me, now)
        match_ids = matches_named(own)
        self._finished &= set(match_ids)
        # Most of a veteran's matches are agreed, which one read for many of them can show.
        signed = matches_named(event for event in own if event.kind == RESULT)
        unknown = [each for each in signed if each not in self._finished and each not in self._pushed]
        async for verdict in judge_each(self._relays, unknown, self._judge):
            if verdict.settled_by == "agreement" and not self._has_unreported_result(verdict, now):
                self._finished.add(verdict.id)
        old_turns = await find_old_turns(self._relays, self._me, now, {*match_ids, *self._pushed})
        for match_id in match_ids + old_turns:
            self._follow(match_id)
        self._to_read.update(self._pushed)

        if not self._types or "invitation" in self._types:
            recent = {"#p": [self._me], "since": ago(now, MATCH_LIFE_S)}
            for challenge in (await find_challenges(self._relays, [recent])).events:
                self._note_invitation(challenge)

    def _has_unreported_result(self, verdict: Verdict, now: float) -> bool:
        with suppress(ArbiterError):  # A damaged entry is reported when its match is read.
            is_recent = verdict.outcome is not None and now < last_activity(verdict) + DAY_S
            return is_recent and self._sender.journal.peek(verdict.id).has_unreported_result
        return False

    async def _read_match(self, match_id: str) -> bool:
        """Tell whether that worked. A damaged journal entry must not hide the other matches."""
        self._to_read.discard(match_id)
        self._pushed_bytes[match_id] = 0
        try:
            view = await self._read_view(match_id)
        except NoSuchMatch:
            self._forget(match_id)
            return True
        except RelayError:
            raise
        except ArbiterError as error:
            log.warning("%s: %s", match_id, printable(str(error)))
            self._to_read.add(match_id)
            return False
        is_delivered = not view.missing()
        if not is_delivered:
            self._to_read.add(match_id)  # Each read sends what is missing again.
        view.forget_strangers()
        self._views[match_id] = view
        return is_delivered

    def _forget(self, match_id: str) -> None:
        self._views.pop(match_id, None)
        self._check_at.pop(match_id, None)
        self._to_read.discard(match_id)
        del self._pushed[match_id], self._pushed_bytes[match_id]


async def watch_match(
    match_id: str, listener: Listener, show: Callable[[str], Awaitable[Verdict]], clock: Callable[[], float]
) -> AsyncGenerator[Verdict, None]:
    """It reads again when a player signs something, when a subscription starts, and at the deadline."""
    news, verdict = asyncio.Event(), None

    def on_push(event: Event, _: Sighting) -> None:
        is_players = verdict is None or event.pubkey in verdict.players
        if match_id in event.tag_values("g") and (is_players or event.kind in (ACCEPT, RULING)):
            news.set()

    with listener.telling(on_push, news.set):
        while True:
            news.clear()
            before, verdict = verdict, await show(match_id)
            if verdict != before:
                yield verdict
            if before and (before.status, before.moves) == (verdict.status, verdict.moves):
                await asyncio.sleep(_LEAST_GAP_S / 4)  # Junk must not set our pace.
            overdue_in_s = verdict.deadline + 1 - clock() if verdict.deadline else 0
            with suppress(TimeoutError):
                async with asyncio.timeout(
                    min(overdue_in_s, _WATCH_READ_S) if overdue_in_s > 0 else _WATCH_READ_S
                ):
                    await news.wait()


def _has_versions(verdict: Verdict) -> bool:
    """Whether some ply or the seat was offered twice, so that it matters which came first."""
    return verdict.fork is not None or any(each.why in ("superseded", "rewrite") for each in verdict.ignored)


def _name(item: GomokuItem) -> str:
    """The same for as long as the same thing is due."""
    return f"{item.type} {item.id} {item.moves} {item.result_content}"
