"""Whether a second that fills a page may hide an event that counts.

A narrow read splits such a second until only one player's events of one kind are left. If those still fill a
page, more may lie behind it. But a relay can make such a page up, so we ask for it again and look at what it
holds:

| The page                                                    | Finding    | Effect on the ruling           |
| ----------------------------------------------------------- | ---------- | ------------------------------ |
| is full only of forged, malformed, repeated or stray events | `harmless` | none (E1)                      |
| is of a second that another relay returns whole             | `harmless` | none                           |
| is so small that no honest relay would have ended it there  | `cut-off`  | waits until the relay stalls   |
| is anything else                                            | `dense`    | see `publisher.readiness`      |

Another relay returns a second whole only if its answer has all of this page too.
"""

import asyncio
from contextlib import suppress
from typing import Literal

from arbiter.relay.paging import SMALLEST_HONEST_PAGE, SMALLEST_USUAL_PAGE
from arbiter.relay.socket import RelayError
from arbiter.relay.subscription import matches
from arbiter.watcher.relay_link import RelayLink
from engine.events import Event, Filter, is_genuine

Finding = Literal["harmless", "cut-off", "dense"]


async def examine(link: RelayLink, topic: str, second: Filter) -> Finding:
    genuine: set[str] = set()

    async def count(events: list[Event]) -> None:
        await link.keep(events, asked_for=[topic])  # The relay may have left them out the first time.
        genuine.update(await asyncio.to_thread(_genuine_ids, events, second))

    page = await link.pager.page(second, count)
    if page.size == 0:
        return "cut-off"
    if len(genuine) < min(page.size, SMALLEST_USUAL_PAGE):
        return "harmless"
    if await _is_whole_elsewhere(link, topic, second, genuine):
        return "harmless"
    return "dense" if len(genuine) >= SMALLEST_HONEST_PAGE else "cut-off"


async def _is_whole_elsewhere(link: RelayLink, topic: str, second: Filter, must_have: set[str]) -> bool:
    """The first yes is enough, so a slow relay holds nothing up."""
    async with asyncio.TaskGroup() as tasks:
        asked = [
            tasks.create_task(_returns_whole(other, topic, second, must_have)) for other in link.others()
        ]
        for answer in asyncio.as_completed(asked):
            if await answer:
                for task in asked:
                    task.cancel()
                return True
    return False


async def _returns_whole(link: RelayLink, topic: str, second: Filter, must_have: set[str]) -> bool:
    missing = set(must_have)

    async def keep(events: list[Event]) -> None:
        await link.keep(events, asked_for=[topic])
        missing.difference_update(event.id for event in events)

    with suppress(RelayError):  # That relay's own session deals with its faults.
        gaps = await link.pager.read(second, keep)
        return not gaps and not missing
    return False


def _genuine_ids(events: list[Event], second: Filter) -> list[str]:
    return [event.id for event in events if matches(second, event) and is_genuine(event)]
