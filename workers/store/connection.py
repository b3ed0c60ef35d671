"""The connection to Redis, and what the store says about itself.

The client is synchronous everywhere. A call takes a fraction of a millisecond, one set of functions
serves the workers and the asyncio processes alike, and a simulation can run them on its own clock.
"""

from collections.abc import Iterator
from importlib import resources
from types import ModuleType
from typing import Any, Self

import msgspec
import redis
from redis.backoff import NoBackoff
from redis.commands.core import Script
from redis.retry import Retry

from engine.evidence import DAY_S
from workers.store import limits, redis_keys

FORMAT_VERSION = 1
_TIMEOUT_S = 20


class StoreError(Exception):
    """A store that must not be used like this. The message says what to do."""


class Policy(msgspec.Struct, frozen=True):
    """The operator's settings that verdicts depend on. They live in the store, so all workers agree."""

    witness: bool = True
    dispute_wait_s: int = DAY_S
    listed_hosts: list[str] = []


def connect(url: str, *, decode: bool = True) -> redis.Redis:
    # No silent retries: a Redis that restarted may have lost its last second, and the caller must know.
    return redis.Redis.from_url(
        url,
        decode_responses=decode,
        socket_timeout=_TIMEOUT_S,
        socket_connect_timeout=3,
        retry=Retry(NoBackoff(), 0),
    )


class Store:
    def __init__(self, url: str) -> None:
        self.url = url
        try:
            self.redis: Any = connect(url)  # redis-py types each reply as "this or an awaitable".
        except ValueError:
            raise StoreError("--redis is not a Redis URL: give redis://HOST:PORT/DB or unix://PATH") from None
        self._scripts: dict[str, Script] = {}

    @classmethod
    def open(cls, url: str) -> Self:
        store = cls(url)
        store.check_usable()
        store.redis.hsetnx(redis_keys.META, "format", FORMAT_VERSION)
        return store

    def check_usable(self) -> None:
        """Refuse a Redis that could lose the record, and a store that we might misread."""
        if (policy := self.redis.info("memory").get("maxmemory_policy", "noeviction")) != "noeviction":
            raise StoreError(f"this Redis evicts keys ({policy}): set `maxmemory-policy noeviction`")
        if int(found := self.meta("format") or 0) > FORMAT_VERSION:
            raise StoreError(
                f"this store has format {found}, and this release reads up to {FORMAT_VERSION}: "
                "upgrade commons-arbiter"
            )

    def run(self, script: str, *args: str | bytes | float) -> Any:
        if script not in self._scripts:
            self._scripts[script] = self.redis.register_script(_source(script))
        return self._scripts[script](args=args)

    def meta(self, field: str) -> str | None:
        value: str | None = self.redis.hget(redis_keys.META, field)
        return value

    def claim_for(self, pubkey: str) -> None:
        """A store serves one key, since its outbox is what that key has signed."""
        self.redis.hsetnx(redis_keys.META, "pubkey", pubkey)
        if (owner := self.meta("pubkey")) != pubkey:
            raise StoreError(
                f"this store belongs to the key {owner}: give that --sk-file, or use another store"
            )

    def note_source(self, *, loopback: bool) -> None:
        """Trial games must never reach public ratings."""
        if loopback:
            self.redis.hsetnx(redis_keys.META, "source", "loopback")
        elif self.meta("source") == "loopback":
            raise StoreError("this store was filled from loopback relays: use another store for public ones")
        else:
            self.redis.hset(redis_keys.META, "source", "public")

    def policy(self) -> Policy:
        return decode_policy(self.meta("policy"))

    def set_policy(self, policy: Policy, now: float) -> None:
        if policy == self.policy():
            return
        self.redis.hset(redis_keys.META, "policy", msgspec.json.encode(policy))
        for games in self.games():
            self.run("touch", now, *games)

    def games(self) -> Iterator[list[str]]:
        """Every game's key, in batches. One may come twice."""
        cursor = None
        while cursor != 0:
            cursor, games = self.redis.sscan(redis_keys.GAMES, cursor or 0, count=500)
            if games:
                yield games


def decode_policy(text: str | None) -> Policy:
    return msgspec.json.decode(text, type=Policy) if text else Policy()


def _source(script: str) -> str:
    folder = resources.files("workers.store") / "lua"
    parts = [
        _constants(redis_keys),
        _constants(limits),
        *((folder / f"{name}.lua").read_text() for name in ("common", script)),
    ]
    return "\n".join(parts)


def _constants(module: ModuleType) -> str:
    return "\n".join(f"local {name} = {value!r}" for name, value in vars(module).items() if name.isupper())
