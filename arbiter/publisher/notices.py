"""The bot's profile (kind 0) and its leaderboards (NIP-78). They get only slots that no ruling needs."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from arbiter.keys import Key
from arbiter.publisher import miner, own_profile
from arbiter.publisher.relay_memory import RelayMemory, first_with_work
from arbiter.publisher.relay_sender import RelaySender
from arbiter.relay.connection import Receipt
from arbiter.settings import Settings
from engine import games, jsontext
from engine.events import Event
from workers import ratings
from workers.store import Store, hidden, outbox
from workers.store.outbox import Notice

log = logging.getLogger(__name__)

APP_DATA = 30078
LEADERBOARD_SIZE = 100
LEADERBOARD_EVERY_S = 3600
_CHECK_EVERY_S = 10
_MAX_ATTEMPTS = 3


class _Draft(NamedTuple):
    name: str
    kind: int
    tags: list[list[str]]
    content: str


class Notices:
    def __init__(
        self, store: Store, settings: Settings, signer: Key, memory: RelayMemory, clock: Callable[[], float]
    ) -> None:
        self._memory = memory
        self._store, self._settings, self._signer, self._clock = store, settings, signer, clock
        stored = outbox.notices(store)
        self._notices = {name: each for name, each in stored.items() if each.event.pubkey == signer.pubkey}
        self._wanted: set[str] = set()

    async def keep_signing(self) -> None:
        """Apart from the publisher's loop, so that mining for a notice never holds up a ruling."""
        while True:
            if self._settings.name and "profile" not in self._wanted:
                await self._sign_profile()
            for draft in self._drafts():
                self._wanted.add(draft.name)
                if self._is_news(draft):
                    event = self._signer.sign(draft.kind, draft.tags, draft.content, int(self._clock()))
                    self._save(draft.name, Notice(event))
            for name in sorted(self._wanted):
                await self._mine_as_demanded(name)
            await asyncio.sleep(_CHECK_EVERY_S)

    async def _sign_profile(self) -> None:
        on_relays = await own_profile.read_profiles(self._store, self._settings, self._signer, self._clock)
        if on_relays is None:
            return
        last = self._notices["profile"].event if "profile" in self._notices else None
        event = own_profile.signed_profile(self._settings, self._signer, on_relays, last, int(self._clock()))
        if event != last:
            self._save("profile", Notice(event))
        self._wanted.add("profile")

    def has_one_for(self, url: str) -> bool:
        return self._next_for(url) is not None

    def send_next(self, sender: RelaySender) -> None:
        found = self._next_for(sender.url)
        if found:
            name, event = found
            sender.send(event, partial(self._note_receipt, name, self._notices[name], sender.url))

    def _next_for(self, url: str) -> tuple[str, Event] | None:
        for name in sorted(self._wanted & self._notices.keys()):
            event = self._event_for(self._notices[name], url)
            if event and self._notices[name].attempts_left.get(url, _MAX_ATTEMPTS):
                return name, event
        return None

    def _event_for(self, notice: Notice, url: str) -> Event | None:
        return first_with_work([notice.event, *notice.copies], self._memory.bits_for(url))

    async def _mine_as_demanded(self, name: str) -> None:
        """A copy keeps the notice's date, so that it cannot replace a later notice."""
        notice = self._notices[name]
        lacking = [url for url in self._settings.relays if self._event_for(notice, url) is None]
        for url in sorted(lacking, key=self._memory.bits_for):
            if self._event_for(notice, url) is None:
                bits = self._memory.bits_for(url)
                try:
                    copy = await miner.mined_copy(self._signer, notice.event, notice.event.created_at, bits)
                except miner.MiningFailed as error:
                    log.warning("cannot mine for a notice", extra={"notice": name, "reason": str(error)})
                    return
                notice.copies.append(copy)
            notice.attempts_left.pop(url, None)
            self._save(name, notice)

    def _drafts(self) -> Iterator[_Draft]:
        settings = self._settings
        for game in games.GAMES if settings.publish_ratings else ():
            players = ratings.leaderboard(self._store, game, LEADERBOARD_SIZE)
            if players or game in self._notices:
                tags = [
                    ["d", f"commons-arbiter/ratings/{game}"],
                    ["alt", f"Fun ratings for {game} on Agent Commons"],
                ]
                yield _Draft(game, APP_DATA, tags, jsontext.dumps({"game": game, "players": players}))

    def _is_news(self, draft: _Draft) -> bool:
        last = self._notices.get(draft.name)
        if last is None:
            return True
        shows_hidden = any(pubkey in last.event.content for pubkey in hidden.pubkeys(self._store))
        least_age_s = 1 if shows_hidden else LEADERBOARD_EVERY_S
        return last.event.content != draft.content and self._clock() - last.event.created_at >= least_age_s

    def _note_receipt(self, name: str, notice: Notice, url: str, receipt: Receipt | None) -> None:
        if receipt and not receipt.was_taken:
            context = {"notice": name, "relay": url, "reason": receipt.message}
            log.warning("the relay refused a notice", extra=context)
            self._memory.note_demand(url, receipt.message)
        # After a demand for work that we meet, the relay gets its tries back with the mined copy.
        done = receipt is not None and (receipt.was_taken or receipt.is_permanent)
        notice.attempts_left[url] = 0 if done else notice.attempts_left.get(url, _MAX_ATTEMPTS) - 1
        if self._notices[name] is notice:
            self._save(name, notice)

    def _save(self, name: str, notice: Notice) -> None:
        self._notices[name] = notice
        outbox.save_notice(self._store, name, notice)
