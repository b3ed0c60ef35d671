"""Verdicts for the busiest route.

Waiting for Redis costs more than all the rest of a lookup, so the requests of one turn of the event loop
share one round trip. Nothing is cached: every answer is as fresh as the store.
"""

import asyncio

from aiohttp import web

from workers.store import Store, verdicts


class Batcher:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: list[tuple[str, asyncio.Future[str | None]]] = []

    def fetch(self, key: str) -> asyncio.Future[str | None]:
        """A game's verdict as JSON."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._deliver)
        self._waiting.append((key, answer := loop.create_future()))
        return answer

    def _deliver(self) -> None:
        waiting = [(key, answer) for key, answer in self._waiting if not answer.cancelled()]
        self._waiting = []
        try:
            texts = verdicts.get_many(self._store, [key for key, _ in waiting])
        except Exception as error:
            for _, answer in waiting:
                answer.set_exception(error)
        else:
            for (_, answer), text in zip(waiting, texts, strict=True):
                answer.set_result(text.json if text else None)


BATCHER = web.AppKey("batcher", Batcher)
