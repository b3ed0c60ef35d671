"""Verdicts for the busiest route.

A query costs more than all the rest of a lookup, so the requests of one turn of the event loop share one.
Nothing is cached: every answer is as fresh as the store.
"""

import asyncio

from aiohttp import web

from workers.store import Store, verdicts


class Batcher:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: list[tuple[str, asyncio.Future[verdicts.Stored | None]]] = []

    def fetch(self, game_ref: str) -> asyncio.Future[verdicts.Stored | None]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._deliver)
        answer: asyncio.Future[verdicts.Stored | None] = loop.create_future()
        self._waiting.append((game_ref, answer))
        return answer

    def _deliver(self) -> None:
        waiting = [(game_ref, answer) for game_ref, answer in self._waiting if not answer.cancelled()]
        self._waiting = []
        game_refs = list({game_ref for game_ref, _ in waiting})
        try:
            found = dict(zip(game_refs, verdicts.get_many(self._store, game_refs), strict=True))
        except Exception as error:
            for _, answer in waiting:
                answer.set_exception(error)
        else:
            for game_ref, answer in waiting:
                answer.set_result(found[game_ref])


BATCHER = web.AppKey("batcher", Batcher)
