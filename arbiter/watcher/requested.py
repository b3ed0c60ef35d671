"""Topics that no read by kind brings, and that are pushed only on request: DMs and deletions.

A relay may refuse such a type of topic and be fine for the rest. We then say that it *withholds* the type,
and ask again, less and less often. A relay that wanted us to sign in may afterwards answer as if it had none,
so it counts as withholding them until it serves one.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from typing import NoReturn

from arbiter.relay.connection import Refused, reason_prefix
from arbiter.retry import backoff_s
from arbiter.watcher.relay_link import RelayLink
from engine import games
from engine.events import Filter

log = logging.getLogger(__name__)

_MAX_PUSHED_TOPICS = 400  # Of a type. The others are still read with each catch-up, and before a ruling.
_FIRST_WAIT_S, _LONGEST_WAIT_S = 10, 300


class RequestedTopics:
    def __init__(self, link: RelayLink, subscribe: Callable[[str, list[Filter]], Awaitable[None]]) -> None:
        self._link, self._subscribe = link, subscribe
        self._followed: dict[str, list[str]] = {}
        """By type, the names."""

    async def follow(self, topics: Iterable[str], *, keep_others: bool) -> None:
        """Each type has a subscription of its own, so that a refusal shows."""
        for prefix, topic_type in games.TOPIC_TYPES.items():
            if not topic_type.pushed:
                continue
            names = [games.topic_name(topic) for topic in topics if topic.startswith(f"{prefix}/")]
            before = self._followed.get(prefix, [])
            names = list(dict.fromkeys(before + names if keep_others else names))[-_MAX_PUSHED_TOPICS:]
            if names and names != before:
                self._followed[prefix] = names
                if prefix not in self._link.refused:
                    await self._renew(prefix)

    async def keep_asking_again(self, read: Callable[[dict[str, float]], Awaitable[None]]) -> NoReturn:
        link, tries = self._link, 0
        while True:
            await asyncio.sleep(backoff_s(tries + 1, _FIRST_WAIT_S, _LONGEST_WAIT_S))
            for prefix in list(link.refused):
                link.refused.remove(prefix)
                if reason_prefix(link.state.withheld.get(prefix, "")) != "auth-required":
                    link.state.withheld.pop(prefix, None)
                if prefix in self._followed:
                    await self._renew(prefix)
                    await read({f"{prefix}/{name}": link.clock() for name in self._followed[prefix]})
                link.save()
            tries = tries + 1 if link.refused else 0

    async def _renew(self, prefix: str) -> None:
        try:
            await self._subscribe(prefix, games.TOPIC_TYPES[prefix].filters(self._followed[prefix]))
        except Refused as refusal:
            note_refusal(self._link, prefix, refusal)


def note_refusal(link: RelayLink, prefix: str, refusal: Refused) -> None:
    link.refused.add(prefix)
    link.state.withheld[prefix] = str(refusal)
    link.save()
    context = {"relay": link.url, "type": prefix, "reason": str(refusal)}
    log.warning("the relay withholds events, and will be asked again", extra=context)
