"""What the processes ask of each other. A message may be lost, as whoever needs an answer asks again."""

from collections.abc import Callable
from typing import Generic, NamedTuple, NoReturn, TypeVar

import msgspec
import redis.asyncio
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from workers.store import redis_keys
from workers.store.connection import Store
from workers.store.limits import MAX_MESSAGES

_POP_TIMEOUT_S = 5
_TAKEN_AT_ONCE = 1000

Message = TypeVar("Message")


class ReadRequest(msgspec.Struct):
    """Asks the watcher for a read of a topic that begins after a given time."""

    topic: str
    after: float
    urgent: bool


class Channel(NamedTuple, Generic[Message]):
    redis_key: str
    encode: Callable[[Message], str | bytes]
    decode: Callable[[str], Message]

    def send(self, store: Store, message: Message) -> None:
        pipeline = store._redis.pipeline(transaction=False)
        pipeline.lpush(self.redis_key, self.encode(message))
        pipeline.ltrim(self.redis_key, 0, MAX_MESSAGES - 1)
        pipeline.execute()

    def take_waiting(self, store: Store) -> list[Message]:
        return [self.decode(text) for text in store._redis.rpop(self.redis_key, _TAKEN_AT_ONCE) or ()]

    async def listen(self, store: Store, on_message: Callable[[Message], None]) -> NoReturn:
        """As this is always waiting on Redis, it is also what notices that Redis has restarted."""
        client = redis.asyncio.Redis.from_url(
            store.url, decode_responses=True, socket_timeout=3 * _POP_TIMEOUT_S, retry=Retry(NoBackoff(), 0)
        )
        async with client:
            while True:
                popped = await client.brpop([self.redis_key], _POP_TIMEOUT_S)
                if popped:
                    on_message(self.decode(str(popped[1])))
                    for message in self.take_waiting(store):
                        on_message(message)


READ_REQUESTS = Channel[ReadRequest](
    redis_keys.READ_REQUESTS, msgspec.json.encode, msgspec.json.Decoder(ReadRequest).decode
)
WAKE_UPS = Channel[str](redis_keys.WAKE_UPS, str, str)
"""Each is the `game_ref` of a game that the publisher should examine."""
RACE_NEWS = Channel[str](redis_keys.RACE_NEWS, str, str)
"""Each is the `game_ref` of a game whose race has gained a ruling or changed its winner."""
