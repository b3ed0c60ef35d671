"""The topics that wait for a read from one relay. They outlive the relay's sessions."""

import asyncio

from workers.bus import MAX_MESSAGES


class WaitingTopics:
    """Each with the time after which its read must begin."""

    def __init__(self) -> None:
        self._topics: dict[str, float] = {}
        self._any = asyncio.Event()

    def add(self, topic: str, after: float) -> None:
        """Whatever does not fit is read by the next catch-up, or asked for again."""
        if len(self._topics) < MAX_MESSAGES:
            self._topics[topic] = max(after, self._topics.get(topic, 0))
            self._any.set()

    async def take(self) -> dict[str, float]:
        while not self._topics:
            self._any.clear()
            await self._any.wait()
        topics, self._topics = self._topics, {}
        return topics


class ReadRequests:
    def __init__(self) -> None:
        self.urgent = WaitingTopics()
        """A ruling waits for these."""
        self.slow = WaitingTopics()
        """Urgent too, but so large that reading them would hold up the others."""
        self.background = WaitingTopics()
        self.reads_fail = False
        """A read has failed, and no catch-up or steady session has followed. A probe then proves little."""
