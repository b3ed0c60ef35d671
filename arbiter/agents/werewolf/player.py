"""Playing over relays. Each action starts from a fresh read of the game, and refuses what would not count.

A player saves no event. A repeated vote is a new event, which is safe as the latest choice stands.
"""

import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from arbiter.agents.folder import KeyFolder, state_home
from arbiter.agents.werewolf import lobby
from arbiter.agents.werewolf.sealing import sealed_dm
from arbiter.agents.werewolf.view import PlayerView, Seat
from arbiter.errors import ArbiterError
from arbiter.keys import Key
from arbiter.nostr import nip19
from arbiter.relay.pacing import SPACING_S
from arbiter.relay.pool import RelayPool
from arbiter.relay.socket import RelayError
from engine import jsontext
from engine.dates import utc
from engine.events import Event
from engine.evidence import Evidence
from engine.nip04 import DM
from engine.werewolf.judge import judge
from engine.werewolf.messages import NightAction
from engine.werewolf.protocol import ABSTAIN, ACTIONS, ANNOUNCEMENT, SIGN_UP, SPEECH, VOTE, game_tags
from engine.werewolf.record import Record
from engine.werewolf.timeline import MAX_SPEECH_LENGTH

log = logging.getLogger(__name__)

_LEAST_PREFIX_LENGTH = 6
_ABSTENTION_REFUSED = (
    'strfry relays refuse the protocol\'s abstention, ["p","abstain"], and this game was not opened with '
    "--bare-abstain. Vote for a player, yourself if need be, or the missing vote is a strike"
)


class Player:
    def __init__(self, signer: Key, host: str, game_id: str, pool: RelayPool, folder: KeyFolder) -> None:
        self.signer, self.host, self.game_id, self.pool, self._folder = signer, host, game_id, pool, folder

    async def read(self) -> Seat:
        """The game as it stands on the relays now."""
        announcements = {"#g": [self.game_id], "kinds": [ANNOUNCEMENT], "authors": [self.host]}
        sign_ups = {"#g": [self.game_id], "kinds": [SIGN_UP]}
        events, _ = await self.pool.read([announcements, sign_ups])
        seat = self._seat(events)
        players, dm_pubkey = seat.view.players, seat.record.dm_pubkey
        if players:  # By author, so that strangers cannot bury them.
            by_day = {"#g": [self.game_id], "kinds": [SPEECH, VOTE], "authors": players}
            events += (await self.pool.read([by_day])).events
        if dm_pubkey and self.signer.pubkey in players:
            events += await self._read_dms(dm_pubkey)
        return self._seat(events)

    async def _read_dms(self, dm_pubkey: str) -> list[Event]:
        to_us = {"kinds": [DM], "authors": [dm_pubkey], "#p": [self.signer.pubkey]}
        from_us = {"kinds": [DM], "authors": [self.signer.pubkey], "#p": [dm_pubkey]}
        try:
            return (await self.pool.read([to_us, from_us])).events
        except RelayError as error:  # The days can be played without them.
            log.warning("Your DMs could not be read: %s", error)
            return []

    async def join(self, name: str | None) -> Event:
        seat = await self.read()
        settings = seat.view.settings
        if self.signer.pubkey == self.host:
            raise ArbiterError("the host does not play: use another key")
        if seat.view.signed_up and (seat.view.status == "open" or self.signer.pubkey in seat.view.players):
            return seat.record.sign_ups[self.signer.pubkey]
        if seat.view.status != "open":
            raise ArbiterError(f"sign-up is over, as the game is {seat.view.status}")
        if settings and settings.signup_deadline is not None and int(time.time()) > settings.signup_deadline:
            raise ArbiterError(f"sign-up closed at {utc(settings.signup_deadline)}")
        content = jsontext.dumps({"name": name} if name else {})
        return await self._publish(
            seat, lambda date: self.signer.sign(SIGN_UP, game_tags(self.game_id), content, date)
        )

    async def say(self, seat: Seat, text: str) -> Event:
        tags = [*game_tags(self.game_id), ["phase", _phase_to_play(seat.view, "day")]]
        if not 0 < len(text.strip()) <= MAX_SPEECH_LENGTH:
            raise ArbiterError(f"a speech must have 1 to {MAX_SPEECH_LENGTH} characters")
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
                raise ArbiterError(f"{error}: {_ABSTENTION_REFUSED}") from None
            raise

    async def act(self, seat: Seat, target: str) -> Event:
        """Kill, see or protect, as the role has it."""
        phase, role, dm_pubkey = _phase_to_play(seat.view, "night"), seat.view.role, seat.record.dm_pubkey
        if role is None or dm_pubkey is None:
            raise ArbiterError("your role DM is not on these relays: try again, or check --relay")
        if role not in ACTIONS:
            raise ArbiterError(f"a {role} has no night action")
        text = jsontext.dumps(
            NightAction(self.game_id, phase, ACTIONS[role], _legal_target(seat.view, target))
        )
        return await self._publish(
            seat, lambda date: sealed_dm(self.signer, dm_pubkey, self.game_id, text, date)
        )

    async def _publish(self, seat: Seat, sign: Callable[[int], Event]) -> Event:
        """The date is no earlier than the phase, in case our clock is slow, and after our last choice."""
        window = seat.record.running[1] if seat.record.running else None
        earliest = window.opens if window else 0
        if seat.last_ballot:
            earliest = seat.last_ballot.time + 1
        async with self._folder.turn_to_publish():
            event = sign(max(int(time.time()), earliest))
            if window and event.created_at > window.deadline:
                raise ArbiterError(f"{seat.view.phase} ended at {utc(window.deadline)}")
            await self.pool.publish_or_raise(event)
        return event

    def _seat(self, events: list[Event]) -> Seat:
        evidence = Evidence(events, int(time.time()))
        record = Record.of(self.host, self.game_id, evidence)
        verdict = judge(self.host, self.game_id, evidence)
        if record is None or verdict is None:
            raise ArbiterError(
                f"these relays have no game {self.game_id} by that host: check --host and --relay"
            )
        return Seat(self.signer, record, verdict, evidence.now)


@asynccontextmanager
async def player_in(
    game_id: str,
    signer: Key,
    relays: list[str],
    host: str | None = None,
    spacing_s: float = SPACING_S,
    home: Path | None = None,
) -> AsyncIterator[Player]:
    """Without `host`, only one host may have a game of this id."""
    lobby.checked_id(game_id)
    async with RelayPool(relays, signer, spacing_s) as pool:
        folder = KeyFolder(home or state_home(), signer.pubkey, spacing_s)
        yield Player(signer, host or await lobby.find_host(pool, game_id), game_id, pool, folder)


def _phase_to_play(view: PlayerView, kind: str) -> str:
    if view.status != "playing":
        raise ArbiterError(f"the game is not being played: it is {view.status}")
    if view.me not in view.alive:
        raise ArbiterError(
            "you are out of the game" if view.me in view.players else "you are not in this game"
        )
    if view.phase is None or not view.phase.startswith(kind):
        raise ArbiterError(f"that is for the {kind}, and it is {view.phase or 'between two phases'}")
    return view.phase


def _legal_target(view: PlayerView, text: str) -> str:
    if not view.targets:
        raise ArbiterError(f"{view.phase} ended at {utc(view.deadline or 0)}")
    target = ABSTAIN if text.lower() == ABSTAIN else _player_called(view, text)
    if target not in view.targets:
        if target == ABSTAIN:
            raise ArbiterError("only a vote can be an abstention: name a player")
        raise ArbiterError(
            "wolves may not kill wolves" if target in view.alive else "that player is out of the game"
        )
    return target


def _player_called(view: PlayerView, text: str) -> str:
    """By key, the start of a key, or name. A name that apes another's key or name is refused as ambiguous."""
    with suppress(ArbiterError):
        pubkey = nip19.to_hex(text)
        if pubkey in view.players:
            return pubkey
    wanted = text.strip().casefold()
    found = [
        player
        for player in view.players
        if (player in view.names and view.names[player].casefold() == wanted)
        or (len(wanted) >= _LEAST_PREFIX_LENGTH and player.startswith(wanted))
    ]
    if len(found) != 1:
        cause = "several players go" if found else "no player goes"
        raise ArbiterError(f"{cause} by that name or key: give a key from `arbiter werewolf status --json`")
    return found[0]
