"""The connection to Redis, and what the store says about itself.

The client is private to this package, and synchronous everywhere. A call takes a fraction of a
millisecond, one set of functions serves the workers and the asyncio processes alike, and a simulation
can run them on its own clock. Work on a heavy game goes to a thread.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Self, TypeVar, cast

import msgspec
import redis
from redis.backoff import NoBackoff
from redis.exceptions import NoScriptError
from redis.retry import Retry

from engine.evidence import DAY_S
from workers.store import redis_keys, scripts
from workers.store.commands import Commands

FORMAT_VERSION = 2
_TIMEOUT_S = 20

Item = TypeVar("Item")

StoreLost = redis.RedisError
"""Redis did not do what was asked, or a lock has expired. What the process remembers is no longer proof."""
Unreachable = (redis.ConnectionError, redis.TimeoutError)
"""Those of such errors that say nothing about the work in hand."""


class StoreError(Exception):
    """A store that must not be used like this. The message says what to do."""


class Policy(msgspec.Struct, frozen=True):
    """The operator's settings that verdicts depend on. They live in the store, so all workers agree."""

    witness: bool = True
    dispute_wait_s: int = DAY_S
    listed_hosts: list[str] = []


def _connect(url: str, *, decode: bool) -> redis.Redis:
    # No silent retries: a Redis that restarted may have lost its last second, and the caller must know.
    return redis.Redis.from_url(
        url,
        decode_responses=decode,
        socket_timeout=_TIMEOUT_S,
        socket_connect_timeout=3,
        retry=Retry(NoBackoff(), 0),
    )


class Store:
    """`open_store` also checks the server, and upgrades an older store."""

    def __init__(self, url: str) -> None:
        self.url = url
        try:
            self._redis = cast(Commands, _connect(url, decode=True))
        except ValueError:
            raise StoreError("--redis is not a Redis URL: give redis://HOST:PORT/DB or unix://PATH") from None
        self._script_hashes: dict[str, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._redis.close()

    def connection_for_rq(self) -> redis.Redis:
        """RQ keeps its own keys, and reads replies as bytes."""
        return _connect(self.url, decode=False)

    def check_usable(self) -> None:
        """Refuse a Redis that could lose the record, and a store that we might misread."""
        eviction = self._redis.info("memory").get("maxmemory_policy", "noeviction")
        if eviction != "noeviction":
            raise StoreError(f"this Redis evicts keys ({eviction}): set `maxmemory-policy noeviction`")
        found = int(self.meta("format") or 0)
        if found > FORMAT_VERSION:
            raise StoreError(
                f"this store has format {found}, and this release reads up to {FORMAT_VERSION}: "
                "upgrade commons-arbiter"
            )

    def meta(self, field: str) -> str | None:
        return self._redis.hget(redis_keys.META, field)

    def claim_for(self, pubkey: str) -> None:
        """A store serves one key at a time. `own_keys.hand_over` changes which."""
        owner = self.meta("pubkey")
        if owner is None:
            self._redis.hsetnx(redis_keys.META, "pubkey", pubkey)
            owner = self.meta("pubkey")
        if owner != pubkey:
            raise StoreError(
                f"this store belongs to the key {owner}: give that --sk-file, use another store, "
                "or hand this one over with `arbiter rotate-key`"
            )

    def note_source(self, *, loopback: bool) -> None:
        """Trial games must never reach public ratings."""
        if loopback:
            self._redis.hsetnx(redis_keys.META, "source", "loopback")
        elif self.meta("source") == "loopback":
            raise StoreError("this store was filled from loopback relays: use another store for public ones")
        else:
            self._redis.hset(redis_keys.META, "source", "public")

    def policy(self) -> Policy:
        return decode_policy(self.meta("policy"))

    def set_policy(self, policy: Policy, now: float) -> None:
        before = self.policy()
        if policy == before:
            return
        self._redis.hset(redis_keys.META, "policy", msgspec.json.encode(policy))
        # Without witnessing, events count that were dropped for having been seen too late.
        void_crowded = before.witness and not policy.witness
        for game_refs in self.games():
            self._run("touch", {"now": now, "games": game_refs, "void_crowded": void_crowded})

    def games(self) -> Iterator[list[str]]:
        """Every `game_ref`, in batches. One may come twice."""
        return in_batches(self._redis.sscan_iter(redis_keys.GAMES, count=500), 500)

    def game_count(self) -> int:
        return self._redis.scard(redis_keys.GAMES)

    def _run(self, script: str, argument: object, *, only_reads: bool = False) -> Any:
        """Run one of `lua/`. Redis needs no transaction around it, but Kvrocks does, to survive a crash.

        A script that `only_reads` goes without one, as a Redis over its `maxmemory` refuses them all.
        """
        if script not in self._script_hashes:
            self._script_hashes[script] = self._redis.script_load(scripts.source(script))
        transaction = self._redis.pipeline(transaction=not only_reads)
        transaction.evalsha(self._script_hashes[script], 0, msgspec.msgpack.encode(argument))
        try:
            return transaction.execute()[0]
        except NoScriptError:  # The server has restarted.
            self._script_hashes.pop(script, None)
            return self._run(script, argument, only_reads=only_reads)


def decode_policy(text: str | None) -> Policy:
    return msgspec.json.decode(text, type=Policy) if text else Policy()


def in_batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])
