"""What passes between the processes through Redis: messages and locks. RQ's queues are there too.

Nothing here need last. Whoever needs an answer asks again, and the store knows what is still to be done. So a
message that Redis does not take is simply lost.
"""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, NamedTuple, NoReturn, Self, TypeVar

import msgspec
import redis
import redis.asyncio
import redis.asyncio.retry
import redis.retry
from redis.backoff import NoBackoff
from redis.lock import Lock

from workers.store import StoreError

_STORE_FAULT, _STORE_FAULT_LASTS_S = "arbiter2:store-fault", 30
MAX_MESSAGES = 10_000
_POP_TIMEOUT_S = 5
_TAKEN_AT_ONCE = 1000

Message = TypeVar("Message")

BusLost = redis.RedisError
"""Redis did not do what was asked."""


class ReadRequest(msgspec.Struct):
    """Asks the watcher for a read of a topic that begins after a given time."""

    topic: str
    after: float
    urgent: bool


class Channel(NamedTuple, Generic[Message]):
    redis_key: str
    shape: type[Message]


READ_REQUESTS = Channel("arbiter2:read-requests", ReadRequest)
WAKE_UPS = Channel("arbiter2:wake-ups", str)
"""Each is the `game_ref` of a game that the publisher should examine."""


class Bus:
    def __init__(self, url: str) -> None:
        """It connects when it is first used."""
        self.url = url
        try:
            # No silent retries: a Redis that has restarted has lost our locks, and the caller must know.
            self.redis = redis.Redis.from_url(
                url, socket_timeout=20, socket_connect_timeout=3, retry=redis.retry.Retry(NoBackoff(), 0)
            )
        except ValueError:
            raise StoreError("--redis is not a Redis URL: give redis://HOST:PORT/DB or unix://PATH") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.redis.close()

    @property
    def place(self) -> str:
        """Where Redis is, as this machine reaches it, without any password."""
        found = self.redis.connection_pool.connection_kwargs
        return " ".join(
            [socket.gethostname(), *(str(found.get(part)) for part in ("host", "port", "path", "db"))]
        )

    def text_client(self) -> redis.Redis:
        """It speaks the protocol that every version knows."""
        return redis.Redis.from_url(
            self.url, decode_responses=True, socket_timeout=20, socket_connect_timeout=3, protocol=2
        )

    def check_usable(self) -> None:
        """Raises if it is too old, or refuses writes. The key is never made, so nothing is written."""
        with self.text_client() as client:
            client.set(_lock_key("never-made"), "", xx=True)
            try:  # The newest command that we use. Servers that only speak Redis's protocol give any version.
                client.rpop(_lock_key("never-made"), 1)
            except redis.ResponseError:
                version = client.info("server")["redis_version"]
                raise StoreError(f"this Redis has version {version}: install 6.2 or later") from None

    def is_up(self) -> bool:
        """False also while it loads its data."""
        with suppress(redis.ConnectionError, redis.TimeoutError), self.text_client() as client:
            return bool(client.ping())
        return False

    def shut_down(self) -> None:
        with suppress(BusLost):
            self.redis.shutdown()

    def clock(self) -> float:
        return float(self.redis.time()[0])

    def note_store_fault(self, words: str | None) -> None:
        """A database that takes no writes cannot note that itself."""
        with suppress(BusLost):
            if words:
                self.redis.set(_STORE_FAULT, words, ex=_STORE_FAULT_LASTS_S)
            else:
                self.redis.delete(_STORE_FAULT)

    def store_fault(self) -> str | None:
        words = self.redis.get(_STORE_FAULT)
        return words.decode() if isinstance(words, bytes) else None

    def send(self, channel: Channel[Message], *messages: Message) -> None:
        if messages:
            pipeline = self.redis.pipeline(transaction=False)
            pipeline.lpush(channel.redis_key, *map(msgspec.json.encode, messages))
            pipeline.ltrim(channel.redis_key, 0, MAX_MESSAGES - 1)
            with suppress(BusLost):
                pipeline.execute()

    async def listen(self, channel: Channel[Message], on_message: Callable[[Message], None]) -> NoReturn:
        """As this is always waiting on Redis, it is also what notices that Redis has restarted."""
        # Given a timeout, redis-py sends through `wait_for`, which before Python 3.12 can swallow a
        # cancellation. A role that has lost its lock would then never start again.
        client = redis.asyncio.Redis.from_url(
            self.url, socket_timeout=None, retry=redis.asyncio.retry.Retry(NoBackoff(), 0)
        )
        async with client:
            while True:
                try:
                    async with asyncio.timeout(3 * _POP_TIMEOUT_S):
                        popped = await client.brpop([channel.redis_key], _POP_TIMEOUT_S)
                except TimeoutError:
                    raise redis.TimeoutError("Redis does not answer") from None
                if popped:
                    more = self.redis.rpop(channel.redis_key, _TAKEN_AT_ONCE)
                    for text in [popped[1], *(more if isinstance(more, list) else ())]:
                        on_message(msgspec.json.decode(text, type=channel.shape))

    def lock(self, role: str, lasts_s: float) -> Lock:
        """For a role that runs in one process at a time."""
        return Lock(self.redis, _lock_key(role), lasts_s, thread_local=False)

    def is_locked(self, role: str) -> bool:
        return bool(self.redis.exists(_lock_key(role)))


def _lock_key(role: str) -> str:
    return f"arbiter2:lock:{role}"
