"""The threads in which handlers run, since the Redis client blocks."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from aiohttp import web

from arbiter.web.context import HttpError

MAX_WAITING_POSTS = 8

Answer = TypeVar("Answer")


class Lanes:
    """Threads for reading, and one apart for what is posted, so that heavy work holds up no reader."""

    def __init__(self) -> None:
        self._reading, self._posting = ThreadPoolExecutor(4), ThreadPoolExecutor(1)
        self._places_to_post = asyncio.Semaphore(MAX_WAITING_POSTS)

    async def read(self, function: Callable[..., Answer], *arguments: Any) -> Answer:
        return await asyncio.get_running_loop().run_in_executor(self._reading, function, *arguments)

    async def post(self, function: Callable[..., Answer], *arguments: Any) -> Answer:
        if self._places_to_post.locked():
            raise HttpError(503, "too many files are being checked: try again shortly", {"Retry-After": "5"})
        async with self._places_to_post:
            return await asyncio.get_running_loop().run_in_executor(self._posting, function, *arguments)

    async def close(self, _app: web.Application) -> None:
        for lane in (self._reading, self._posting):
            lane.shutdown(wait=False, cancel_futures=True)


LANES = web.AppKey("lanes", Lanes)
