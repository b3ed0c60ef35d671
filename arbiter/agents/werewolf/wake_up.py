"""Sleeping until a relay has news."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress

from arbiter.relay.pool import RelayPool
from engine.events import Event, Filter

_LEAST_SLEEP_S = 0.2  # A flood of news must not become a flood of requests.


@asynccontextmanager
async def sleep_until_news(
    pool: RelayPool, news: Sequence[Filter], matters: Callable[[Event], bool] = lambda _: True
) -> AsyncIterator[Callable[[float], Awaitable[None]]]:
    """Gives a `sleep(seconds)` that ends early if an event that matters has come since the last one.

    It also ends when a subscription starts, as an event from just before that is never pushed.
    """
    has_news = asyncio.Event()

    async def sleep(duration_s: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(duration_s):
                await asyncio.sleep(_LEAST_SLEEP_S)
                await has_news.wait()
        has_news.clear()

    def note(event: Event) -> None:
        if matters(event):
            has_news.set()

    following = asyncio.create_task(pool.follow(news, note, has_news.set))
    try:
        yield sleep
    finally:
        following.cancel()
        await asyncio.wait([following])
