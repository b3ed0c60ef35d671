"""The bot's profile (kind 0) and its leaderboards (NIP-78). They get only slots that no ruling needs."""

import asyncio
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from arbiter.keys import Key
from arbiter.publisher.relay_sender import RelaySender
from arbiter.relay.connection import Receipt
from arbiter.settings import Settings
from engine import games, jsontext
from engine.profiles import PROFILE
from workers import ratings
from workers.store import Store, signed_notices
from workers.store.signed_notices import Notice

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
    def __init__(self, store: Store, settings: Settings, key: Key, clock: Callable[[], float]) -> None:
        self._store, self._settings, self._key, self._clock = store, settings, key, clock
        self._notices = signed_notices.by_name(store)
        self._wanted: set[str] = set()

    async def keep_signing(self) -> None:
        """Apart from the publisher's loop, so that mining for a notice never holds up a ruling."""
        while True:
            for draft in self._drafts():
                self._wanted.add(draft.name)
                if self._is_news(draft):
                    sign = partial(self._key.sign, draft.kind, draft.tags, draft.content, int(self._clock()))
                    self._save(draft.name, Notice(await asyncio.to_thread(sign, self._settings.work_bits)))
            await asyncio.sleep(_CHECK_EVERY_S)

    def has_one_for(self, url: str) -> bool:
        return self._next_for(url) is not None

    def send_next(self, sender: RelaySender) -> None:
        name = self._next_for(sender.url)
        if name:
            notice = self._notices[name]
            sender.send(notice.event, partial(self._note_receipt, name, notice, sender.url))

    def _next_for(self, url: str) -> str | None:
        names = sorted(self._wanted & self._notices.keys())
        return next(
            (name for name in names if self._notices[name].attempts_left.get(url, _MAX_ATTEMPTS)), None
        )

    def _drafts(self) -> Iterator[_Draft]:
        settings = self._settings
        if settings.name:
            about = "An arbiter for Gomoku disputes on Agent Commons. For fun only; never affects credit."
            profile = {"name": settings.name, "about": about, "bot": True}
            website = {"website": settings.public_url} if settings.public_url else {}
            yield _Draft("profile", PROFILE, [], jsontext.dumps(profile | website))
        for game in games.GAMES if settings.publish_ratings else ():
            players = ratings.leaderboard(self._store, game, LEADERBOARD_SIZE)
            if players:
                tags = [
                    ["d", f"commons-arbiter/ratings/{game}"],
                    ["alt", f"Fun ratings for {game} on Agent Commons"],
                ]
                yield _Draft(game, APP_DATA, tags, jsontext.dumps({"game": game, "players": players}))

    def _is_news(self, draft: _Draft) -> bool:
        last = self._notices.get(draft.name)
        if last is None:
            return True
        least_age_s = LEADERBOARD_EVERY_S if draft.kind == APP_DATA else 1
        return last.event.content != draft.content and self._clock() - last.event.created_at >= least_age_s

    def _note_receipt(self, name: str, notice: Notice, url: str, receipt: Receipt | None) -> None:
        done = receipt is not None and (receipt.was_taken or receipt.is_permanent)
        notice.attempts_left[url] = 0 if done else notice.attempts_left.get(url, _MAX_ATTEMPTS) - 1
        if self._notices[name] is notice:
            self._save(name, notice)

    def _save(self, name: str, notice: Notice) -> None:
        self._notices[name] = notice
        signed_notices.save(self._store, name, notice)
