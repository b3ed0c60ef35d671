"""Sockets in memory, for a world whose relays need no port. They are quick, and the same on every run."""

import asyncio
from contextlib import asynccontextmanager

from arbiter.relay.socket import RelayError
from tests.support.world import World, now


class Network:
    """`delay_s()` gives each new connection the time that a frame from its relay takes to arrive."""

    def __init__(self, relays, delay_s=lambda: 0.01):
        self._delay_s = delay_s
        self._relays = {f"ws://127.0.0.1/{number}": relay for number, relay in enumerate(relays)}
        for url, relay in self._relays.items():
            relay.url, relay.down = url, False

    @asynccontextmanager
    async def dial(self, url):
        relay = self._relays[url]
        await asyncio.sleep(self._delay_s())
        if relay.down:
            raise RelayError("cannot connect")
        socket = _Socket(relay, self._delay_s())
        try:
            yield socket
        finally:
            relay.clients.discard(socket.client)


def world_in_memory(store, relays, **settings):
    return World(store, relays, dial=Network(relays).dial, **settings)


def take_down(relay):
    relay.down = True
    relay.hang_up()


class _Socket:
    """Frames keep their order."""

    def __init__(self, relay, delay_s):
        self._relay, self._incoming = relay, asyncio.Queue()

        def deliver(text):
            self._incoming.put_nowait((now() + delay_s, text))

        self.client = relay.attach(deliver, lambda: deliver(None))

    async def send(self, text):
        if self.client in self._relay.clients:
            self._relay.handle(self.client, text)

    async def receive(self):
        arrives_at, text = await self._incoming.get()
        if arrives_at > now():
            await asyncio.sleep(arrives_at - now())
        if text is None:
            raise RelayError("the connection was closed")
        return text
