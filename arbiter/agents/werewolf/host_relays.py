"""A host's dealings with the relays: sending what it has signed, and hearing the players.

DMs go over connections of their own, signed in with the DM key, as a relay may serve kind 4 only
to its author and its recipient.
"""

import logging
import time
from contextlib import AsyncExitStack, suppress
from typing import NamedTuple, Self

from arbiter.agents.folder import KeyFolder
from arbiter.agents.werewolf import state
from arbiter.agents.werewolf.dms import DmAccess, require_readable
from arbiter.agents.werewolf.moderator import Moderator
from arbiter.errors import ArbiterError
from arbiter.relay.pool import RelayPool, describe_failures, failures_in
from arbiter.relay.socket import RelayError
from engine.events import Event, Filter
from engine.nip04 import DM
from engine.relay_urls import public_name
from engine.werewolf.messages import Cancel, End, PhaseStart, Result, Start, read_announcement, type_of
from engine.werewolf.protocol import ANNOUNCEMENT, SIGN_UP, TABLE_KINDS, VOTE
from engine.werewolf.wording import short, short_list

log = logging.getLogger(__name__)

STALE_PHASE_S = 30


class Patience(NamedTuple):
    wait_s: float = 60
    """How long a decision waits for a relay that has just stopped answering."""
    retry_s: float = 2
    """How soon that relay is asked again."""


class HostRelays:
    def __init__(
        self, moderator: Moderator, relays: list[str], folder: KeyFolder, patience: Patience
    ) -> None:
        self.moderator, self._folder, self._patience = moderator, folder, patience
        self.public = RelayPool(relays, moderator.signer, folder.spacing_s, silences=folder.silences)
        self._private = RelayPool(relays, moderator.dm_signer, folder.spacing_s, silences=folder.silences)
        self._stack = AsyncExitStack()
        self._dm_access = DmAccess(relays, folder.silences)
        self._failing_since: dict[str, float] = {}

    async def __aenter__(self) -> Self:
        for pool in (self.public, self._private):
            await self._stack.enter_async_context(pool)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    async def resume(self) -> None:
        """Send what an earlier step left unsent, unless it is a phase that nobody can have heard of.

        Its time would have run out unannounced, and our downtime must not cost the players a strike.
        """
        game = self.moderator.state
        if game.delivered == len(game.signed):
            return
        game.tried_relays = game.tried_relays or game.relays
        last = game.signed[-1]
        allowed_s = min(STALE_PHASE_S, self.moderator.settings.phase_secs / 2)
        stale = isinstance(read_announcement(last), PhaseStart) and time.time() - last.created_at > allowed_s
        if stale and await self._reached_no_relay(last):
            game.signed.pop()
        await self.deliver()

    async def _reached_no_relay(self, event: Event) -> bool:
        """Two versions of a phase would fail the game, so each relay that we tried must deny having it."""
        if not set(map(public_name, self.moderator.state.tried_relays)) <= set(self.public.urls):
            return False
        found, failures = await self.public.read([{"ids": [event.id]}])
        if event.id in (each.id for each in found):
            return False
        self._note_failures(failures)
        if self.awaits_a_relay:
            raise RelayError(
                f"a relay that may hold our last announcement is unread ({describe_failures(failures)})"
            )
        return not failures

    async def deliver(self) -> None:
        """Save, then send each unsent event in order."""
        game = self.moderator.state
        unsent = game.signed[game.delivered :]
        if not unsent:
            return
        if any(event.kind == DM for event in unsent):  # Before saving, so that a deal is simply forgotten.
            await self._dm_access.require_a_relay()
        game.tried_relays = sorted({*game.tried_relays, *self.public.urls})
        state.save(self._folder, game)
        for event in unsent:
            await self._send(event)
            game.delivered += 1
            if game.delivered == len(game.signed):
                game.tried_relays = []
            state.save(self._folder, game)
            if event.kind == ANNOUNCEMENT:
                log.info("%s", _describe(event))

    async def _send(self, event: Event) -> None:
        async with self._folder.turn_to_publish():
            receipts = await (self._private if event.kind == DM else self.public).publish(event)
        refusals = describe_failures(failures_in(receipts))
        if all(not receipt.accepted and receipt.is_permanent for receipt in receipts.values()):
            raise ArbiterError(f"every relay refuses our event ({refusals}): go on with another --relay")
        if not any(receipt.accepted for receipt in receipts.values()):
            raise RelayError(f"no relay took the event ({refusals})")
        if event.kind == DM:
            require_readable(receipts, self._dm_access.withholding)
        if refusals:
            log.warning("Not every relay took the event: %s", refusals)

    async def listen(self) -> list[Event]:
        """The events on which the next decision rests."""
        game, running = self.moderator.state, self.moderator.record().running
        if game.table is None:
            return await self._read({"kinds": [SIGN_UP], "#g": [game.game_id]})
        if running is None:
            return []
        phase, window = running
        owed: Filter = {"authors": game.table.owing(phase), "since": window.opens, "until": window.deadline}
        if phase.is_night:
            return await self._read_dms({"kinds": [DM], "#p": [self.moderator.dm_signer.pubkey], **owed})
        return await self._read({"kinds": [VOTE], "#g": [game.game_id], **owed})

    @property
    def awaits_a_relay(self) -> bool:
        """One that could not be read may hold a vote. But one that stays down must not stop the game."""
        return any(time.monotonic() - since < self._patience.wait_s for since in self._failing_since.values())

    async def _read(self, wanted: Filter) -> list[Event]:
        events, failures = await self.public.read([wanted])
        self._note_failures(failures)
        return events

    async def _read_dms(self, wanted: Filter) -> list[Event]:
        await self._dm_access.require_a_relay()
        events, failures = await self._private.read([wanted])
        self._note_failures(self._dm_access.worth_waiting_for(failures))
        return events

    def _note_failures(self, failures: dict[str, str]) -> None:
        """Each relay has its own patience, so one that is long dead does not use up another's."""
        for url in failures.keys() - self._failing_since.keys():
            log.warning("Waiting up to %d s for %s: %s", self._patience.wait_s, url, failures[url])
        self._failing_since = {url: self._failing_since.get(url, time.monotonic()) for url in failures}

    async def collect(self) -> list[Event]:
        """All that we signed and counted, and whatever else the relays still have from the players."""
        game = self.moderator.state
        events = game.signed + game.kept
        if game.table:
            players, dm_pubkey = list(game.table.roles), self.moderator.dm_signer.pubkey
            for pool, event_filter in (
                (self.public, {"kinds": list(TABLE_KINDS), "#g": [game.game_id]}),
                (self._private, {"kinds": [DM], "#p": [dm_pubkey]}),
            ):
                with suppress(RelayError):  # The game verifies without them.
                    events += (await pool.read([{**event_filter, "authors": players}])).events
        return sorted({event.id: event for event in events}.values(), key=lambda event: event.created_at)


def _describe(announcement: Event) -> str:
    """For the host's log. It says no more than the announcement does."""
    message = read_announcement(announcement)
    match message:
        case Start():
            return f"Started with {len(message.players)} players."
        case PhaseStart():
            return f"Began {message.phase}."
        case Result():
            removed = f", and strikes removed {short_list(message.removed)}" if message.removed else ""
            return f"Closed {message.phase}: {short(message.victim)} died{removed}."
        case End():
            return f"The {message.winner} won."
        case Cancel():
            return f"Cancelled the game: {message.reason}."
        case _:
            return f"Announced the {message and type_of(message)}."
