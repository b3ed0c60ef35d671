"""Playing over relays. Each action starts from a fresh read of the game, and refuses what would not count.

A player saves no event. A repeated vote is a new event, which is safe as the latest choice stands.
"""

import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from arbiter.agents.folder import KeyFolder, state_home
from arbiter.agents.werewolf import dms, lobby
from arbiter.agents.werewolf.dms import sealed_dm
from arbiter.agents.werewolf.view import PlayerView, Seat, Unread, comparable
from arbiter.errors import ArbiterError, Refusal
from arbiter.keys import Key
from arbiter.nostr import nip19
from arbiter.relay.pacing import SPACING_S
from arbiter.relay.pool import ReadResult, RelayPool
from arbiter.relay.socket import RelayError
from arbiter.text import portable
from engine import jsontext
from engine.dates import utc
from engine.events import Event, Filter
from engine.evidence import Evidence
from engine.nip04 import DM
from engine.werewolf.judge import judge
from engine.werewolf.messages import NightAction
from engine.werewolf.protocol import (
    ABSTAIN,
    ACTIONS,
    ANNOUNCEMENT,
    MAX_PLAYERS,
    SIGN_UP,
    SPEECH,
    VOTE,
    game_tags,
)
from engine.werewolf.record import Record
from engine.werewolf.timeline import MAX_SPEECH_LENGTH

log = logging.getLogger(__name__)

SAFE_PREFIX_LENGTH = 12
"""Of a key. A rival could grind one that shares eight digits while sign-up is open."""
_LEAST_PREFIX_LENGTH = 6
_ABSTENTION_REFUSED = (
    'strfry relays refuse the protocol\'s abstention, ["p","abstain"], and this game was not opened with '
    "--bare-abstain. Vote for a player, yourself if need be, or the missing vote is a strike"
)


class Player:
    def __init__(self, signer: Key, host: str, game_id: str, pool: RelayPool, folder: KeyFolder) -> None:
        self.signer, self.host, self.game_id, self.pool, self.folder = signer, host, game_id, pool, folder

    @property
    def announcements(self) -> Filter:
        return {"#g": [self.game_id], "kinds": [ANNOUNCEMENT], "authors": [self.host]}

    async def read(self, *sent: Event) -> Seat:
        """The game as it stands on the relays now, with events that they have taken and may not serve yet."""
        sign_ups = {"#g": [self.game_id], "kinds": [SIGN_UP]}
        events, failures = await self.pool.read([self.announcements, sign_ups])
        events += sent
        seat = self._seat(events, Unread())
        players, dm_pubkey = seat.view.players, seat.record.dm_pubkey
        withholding: frozenset[str] = frozenset()
        if players:  # By author, so that strangers cannot bury them.
            by_day = await self.pool.read(
                [{"#g": [self.game_id], "kinds": [SPEECH, VOTE], "authors": players}]
            )
            events += by_day.events
            failures |= by_day.failures
        if dm_pubkey and self.signer.pubkey in players:
            private = await self._read_dms(dm_pubkey)
            events += private.events
            withholding = frozenset(url for url, why in private.failures.items() if dms.is_denial(why))
            failures |= {url: why for url, why in private.failures.items() if url not in withholding}
        return self._seat(events, Unread(bool(failures), withholding))

    async def _read_dms(self, dm_pubkey: str) -> ReadResult:
        to_us = {"kinds": [DM], "authors": [dm_pubkey], "#p": [self.signer.pubkey]}
        from_us = {"kinds": [DM], "authors": [self.signer.pubkey], "#p": [dm_pubkey]}
        try:
            return await self.pool.read([to_us, from_us])
        except RelayError as error:  # The days can be played without them.
            log.warning("Your DMs could not be read: %s", error)
            return ReadResult([], dict.fromkeys(self.pool.urls, str(error)))

    async def join(self, name: str | None) -> Event:
        """A full table takes a sign-up all the same, as only its host can tell who gets a seat."""
        seat = await self.read()
        view, settings = seat.view, seat.view.settings
        if self.signer.pubkey == self.host:
            raise Refusal("not-a-player", "the host does not play, so use another key")
        if view.signed_up and (view.status == "open" or self.signer.pubkey in view.players):
            await self._remember_host()
            return seat.record.sign_ups[self.signer.pubkey]
        if view.status != "open":
            raise Refusal("late", f"you have no seat: sign-up is over, as the game is {view.status}")
        if settings and settings.signup_deadline is not None and int(time.time()) > settings.signup_deadline:
            raise Refusal("late", f"you have no seat: sign-up closed at {utc(settings.signup_deadline)}")
        name = portable(name or "")
        content = jsontext.dumps({"name": name} if name else {})
        await self._remember_host()
        return await self._publish(
            seat, lambda date: self.signer.sign(SIGN_UP, game_tags(self.game_id), content, date)
        )

    async def join_and_look(self, name: str | None) -> tuple[Event, PlayerView]:
        """Only a read after the sign-up shows whether others took the last seats meanwhile."""
        sign_up = await self.join(name)
        return sign_up, (await self.read(sign_up)).view

    async def _remember_host(self) -> None:
        async with self.folder.locked(_joined_file(self.game_id)):
            self.folder.write(_joined_file(self.game_id), self.host)

    async def say(self, seat: Seat, text: str) -> Event:
        tags = [*game_tags(self.game_id), ["phase", _phase_to_play(seat.view, "day")]]
        text = portable(text)
        if not text.strip() or len(text.strip()) > MAX_SPEECH_LENGTH:
            raise Refusal("bad-speech", f"a speech must have 1 to {MAX_SPEECH_LENGTH} characters")
        return await self._publish(seat, lambda date: self.signer.sign(SPEECH, tags, text, date))

    async def vote(self, seat: Seat, target: str) -> Event:
        """`target` is a player or `abstain`."""
        tags = [*game_tags(self.game_id), ["phase", _phase_to_play(seat.view, "day")]]
        target, settings = _legal_target(seat.view, target), seat.view.settings
        if target == ABSTAIN and settings and settings.bare_abstain:  # V9
            return await self._publish(seat, lambda date: self.signer.sign(VOTE, tags, ABSTAIN, date))
        try:
            return await self._publish(
                seat, lambda date: self.signer.sign(VOTE, [*tags, ["p", target]], "", date)
            )
        except RelayError as error:
            if target == ABSTAIN and "invalid:" in str(error):
                raise Refusal("bad-target", f"{error}: {_ABSTENTION_REFUSED}") from None
            raise

    async def act(self, seat: Seat, target: str) -> Event:
        """Kill, see or protect, as the role has it."""
        phase, role, dm_pubkey = _phase_to_play(seat.view, "night"), seat.view.role, seat.record.dm_pubkey
        if role is None or dm_pubkey is None:
            raise Refusal("no-role", "your role DM is not on these relays: try again, or check --relay")
        if role not in ACTIONS:
            raise Refusal("no-action", f"a {role} has no night action")
        text = jsontext.dumps(
            NightAction(self.game_id, phase, ACTIONS[role], _legal_target(seat.view, target))
        )
        return await self._publish(
            seat, lambda date: sealed_dm(self.signer, dm_pubkey, self.game_id, text, date)
        )

    async def _publish(self, seat: Seat, sign: Callable[[int], Event]) -> Event:
        """Our clock may be slow, so the date is no earlier than the `open`, the phase or our last choice."""
        record = seat.record
        window = record.running[1] if record.running else None
        earliest = record.opening.time if record.opening else 0  # V11
        if seat.view.status == "open" and _is_full(seat.view):  # Never ahead of one who was told of a seat.
            last_seated = seat.verdict.signups[:MAX_PLAYERS][-1]
            earliest = min(last_seated.time, int(time.time())) + 1
        if window:
            earliest = window.opens
        if seat.last_ballot:
            earliest = seat.last_ballot.time + 1
        async with self.folder.turn_to_publish():
            event = sign(max(int(time.time()), earliest))
            if window and event.created_at > window.deadline:
                raise Refusal("late", f"{seat.view.phase} ended at {utc(window.deadline)}")
            receipts = await self.pool.publish_or_raise(event)
        if event.kind == DM:
            dms.require_readable(receipts, seat.unread.withholding)
        return event

    def _seat(self, events: list[Event], unread: Unread) -> Seat:
        now = int(time.time())
        evidence = Evidence(events, now)
        record = Record.of(self.host, self.game_id, evidence)
        verdict = judge(self.host, self.game_id, evidence)
        if record is None or verdict is None:
            raise ArbiterError(
                f"these relays have no game {self.game_id} by that host: check --host and --relay"
            )
        return Seat(self.signer, record, verdict, now, unread, self.folder.spacing_s)


async def find_player(
    signer: Key, host: str | None, game_id: str, pool: RelayPool, folder: KeyFolder
) -> Player:
    """Without `host`, the game is that of the only host with this id, or else the one that we joined.

    Anyone can reuse an id, and a stranger who does so in mid-game must not keep us from voting.
    """
    lobby.checked_id(game_id)
    if host is None:
        joined = (folder.read(_joined_file(game_id)) or b"").decode("ascii", "replace")
        host = await lobby.find_host(pool, game_id, preferred=joined)
    return Player(signer, host, game_id, pool, folder)


def _joined_file(game_id: str) -> str:
    return f"joined-{game_id}.txt"


@asynccontextmanager
async def player_in(
    game_id: str,
    signer: Key,
    relays: list[str],
    host: str | None = None,
    spacing_s: float = SPACING_S,
    home: Path | None = None,
) -> AsyncIterator[Player]:
    """A player with connections of its own."""
    folder = KeyFolder(home or state_home(), signer.pubkey, spacing_s)
    async with RelayPool(relays, signer, spacing_s, silences=folder.silences) as pool:
        yield await find_player(signer, host, game_id, pool, folder)


def _is_full(view: PlayerView) -> bool:
    return len(view.signups) >= max(view.settings.max if view.settings else MAX_PLAYERS, 1)


def seat_words(view: PlayerView) -> str:
    """Where a sign-up has left the player."""
    if view.seat == "waiting":
        return (
            "You are waiting: earlier sign-ups fill the table, so you have no seat unless the host drops one."
        )
    if view.seat is None:
        return "You have no seat in this game."
    return "You have a seat." if view.players else "You have a seat, and get your role when the game starts."


def _phase_to_play(view: PlayerView, kind: str) -> str:
    if view.status != "playing":
        why = "not-started" if view.status == "open" else "game-over"
        raise Refusal(why, f"the game is not being played, as it is {view.status}")
    if view.me not in view.players:
        raise Refusal("not-a-player", "you are not in this game")
    if view.me not in view.alive:
        raise Refusal("not-alive", "you are out of the game")
    if view.phase is None or not view.phase.startswith(kind):
        raise Refusal(
            "wrong-phase", f"that is for the {kind}, and it is {view.phase or 'between two phases'}"
        )
    return view.phase


def _legal_target(view: PlayerView, text: str) -> str:
    if not view.targets:
        raise Refusal("late", f"{view.phase} ended at {utc(view.deadline or 0)}")
    if comparable(text) == ABSTAIN:  # Where it is not offered, a relay may yet take it.
        if view.timeline[-1].kind == "night":
            raise Refusal("bad-target", "only a vote can be an abstention, so name a player")
        return ABSTAIN
    target = _player_called(view, text)
    if target not in view.targets:
        raise Refusal(
            "bad-target",
            "wolves may not kill wolves" if target in view.alive else "that player is out of the game",
        )
    return target


def _player_called(view: PlayerView, text: str) -> str:
    """By key, the start of a key, or name. A name that apes another's name or short prefix is ambiguous."""
    with suppress(ArbiterError):
        text = nip19.to_hex(text)
    wanted = comparable(text)
    found = [each for each in view.players if len(wanted) >= _LEAST_PREFIX_LENGTH and each.startswith(wanted)]
    if not found or len(wanted) < SAFE_PREFIX_LENGTH:
        named = (
            each for each in view.players if each in view.names and comparable(view.names[each]) == wanted
        )
        found = list({*found, *named})
    if len(found) != 1:
        cause = "several players go" if found else "no player goes"
        raise Refusal(
            "bad-target", f"{cause} by that name or key: give a key from `arbiter werewolf status --json`"
        )
    return found[0]
