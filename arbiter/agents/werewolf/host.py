"""Hosting a game over relays.

A step takes the game's lock, loads the state, sends what is still unsent, reads the relays, lets the
moderator decide, and saves before it sends again. Nothing lives only in memory, so a host can be
killed at any point, and `start` or `cancel` can run beside a loop.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from arbiter.agents.folder import KeyFolder, state_home
from arbiter.agents.werewolf import lobby, state
from arbiter.agents.werewolf.dms import DmAccess
from arbiter.agents.werewolf.host_relays import HostRelays, Patience
from arbiter.agents.werewolf.moderator import Moderator
from arbiter.agents.werewolf.player import player_in
from arbiter.agents.werewolf.playing import play_on, together
from arbiter.agents.werewolf.wake_up import sleep_until_news
from arbiter.errors import ArbiterError
from arbiter.keys import Key
from arbiter.relay.pacing import SPACING_S
from arbiter.relay.pool import RelayPool
from arbiter.relay.socket import RelayError
from arbiter.retry import backoff_s
from engine.events import Event
from engine.werewolf.messages import Open
from engine.werewolf.protocol import ANNOUNCEMENT, L1_BITS, SIGN_UP, VOTE, proves_l1

log = logging.getLogger(__name__)

_MAX_RETRY_S = 60


class Host:
    """One key's game. With no `relays`, it uses those on which the game was opened."""

    _moderator_type = Moderator

    def __init__(
        self,
        signer: Key,
        game_id: str,
        relays: list[str],
        spacing_s: float = SPACING_S,
        home: Path | None = None,
        patience: Patience | None = None,
    ) -> None:
        self._patience = patience or Patience()
        self._signer, self._game_id, self._relays = signer, lobby.checked_id(game_id), relays
        self._folder = KeyFolder(home or state_home(), signer.pubkey, spacing_s)

    @property
    def relays(self) -> list[str]:
        return self._relays or self._load().state.relays

    async def open(self, settings: Open, mine: bool = False) -> bool:
        """Announce the game, and tell whether the host is L1. `mine` makes it so, by work on the `open`."""
        async with self._folder.locked(self._game_id):
            saved = state.load(self._folder, self._game_id)
            if saved and saved.delivered:
                raise ArbiterError(
                    f"you have already opened {self._game_id}: run `loop`, or choose another id"
                )
            if saved:  # A relay may hold that `open`, and a second one would fail the game.
                log.warning("Sending the `open` of an earlier attempt again, with that attempt's settings.")
                moderator, saved.relays = self._moderator_type(self._signer, saved), self._relays
            else:
                moderator = self._moderator_type.fresh(self._signer, self._game_id, self._relays)
            async with RelayPool(self._relays, self._signer, silences=self._folder.silences) as pool:
                await lobby.require_unused(pool, self._game_id, moderator.state.signed)
                proof = await lobby.l1_proof(pool, self._signer.pubkey)
            await DmAccess(self._relays, self._folder.silences).require_a_relay()
            if not saved:
                bits = L1_BITS if mine and not proof else 0
                await asyncio.to_thread(moderator.open, settings, int(time.time()), bits)
                moderator.state.kept += [proof] if proof else []
            async with HostRelays(moderator, self._relays, self._folder, self._patience) as relays:
                await relays.deliver()
            return proof is not None or proves_l1(moderator.state.signed[0])

    async def start(self) -> None:
        """Deal now, to those who have signed up."""
        async with self._host_relays() as relays, self._turn(relays) as moderator:
            heard = await relays.listen()
            moderator.start(heard, int(time.time()))

    async def cancel(self, reason: str) -> None:
        async with self._host_relays() as relays, self._folder.locked(self._game_id):
            relays.moderator = self._load()
            relays.moderator.cancel(reason, int(time.time()))
            await relays.deliver()

    async def run(self, interval_s: float) -> list[Event]:
        """Host the game to its end, and give its whole record. Relays that fail are tried for ever."""
        dealt = asyncio.Event()
        bots = asyncio.create_task(self._play_bots(dealt))
        try:
            return await self._run(interval_s, dealt)
        finally:
            bots.cancel()
            with suppress(asyncio.CancelledError):
                await bots

    async def _play_bots(self, dealt: asyncio.Event) -> None:
        """They learn of the game from the relays, as any player does, and so know only their own roles."""

        async def play(signer: Key) -> None:
            home, spacing_s = self._folder.path.parent, self._folder.spacing_s
            async with player_in(
                self._game_id, signer, self.relays, self._signer.pubkey, spacing_s, home
            ) as player:
                await play_on(player)

        await dealt.wait()
        moderator = self._load()
        seated = moderator.state.table.roles if moderator.state.table else {}
        await together(play(signer) for signer in moderator.bots.values() if signer.pubkey in seated)

    async def _run(self, interval_s: float, dealt: asyncio.Event) -> list[Event]:
        news = [{"kinds": [ANNOUNCEMENT, SIGN_UP, VOTE], "#g": [self._game_id]}]
        failures = 0
        async with self._host_relays() as relays, sleep_until_news(relays.public, news) as sleep:
            while True:
                try:
                    wait_s = await self._step(relays)
                    if wait_s is None:
                        return await relays.collect()
                    if relays.moderator.state.table:
                        dealt.set()
                    failures = 0
                    await sleep(min(wait_s, interval_s))
                except RelayError as error:
                    failures += 1
                    log.warning("Trying again: %s", error)
                    await asyncio.sleep(backoff_s(failures, self._patience.retry_s, _MAX_RETRY_S))

    async def _step(self, relays: HostRelays) -> float | None:
        """How long until the next step is due, or None once the game is over."""
        async with self._turn(relays) as moderator:
            if moderator.is_over:
                return None
            # First, so that a phase loses none of its time to the spacing.
            await self._folder.until_slot_is_free()
            # A player's event may wait out a spacing after it is signed, and a date is a whole second.
            lag_s = self._folder.spacing_s + 1
            heard_until = int(time.time() - lag_s)
            heard = await relays.listen()
            if relays.awaits_a_relay:
                return self._patience.retry_s
            if moderator.advance(heard, heard_until, int(time.time())):
                return 0
            return moderator.due_at(heard) + lag_s - time.time()

    def _host_relays(self) -> HostRelays:
        return HostRelays(self._load(), self.relays, self._folder, self._patience)

    @asynccontextmanager
    async def _turn(self, relays: HostRelays) -> AsyncIterator[Moderator]:
        async with self._folder.locked(self._game_id):
            relays.moderator = self._load()
            await relays.resume()
            yield relays.moderator
            await relays.deliver()

    def _load(self) -> Moderator:
        saved = state.load(self._folder, self._game_id)
        if saved is None:
            raise ArbiterError(
                f"{self._folder.path} has no game {self._game_id}: run `arbiter werewolf open` first"
            )
        return self._moderator_type(self._signer, saved)
