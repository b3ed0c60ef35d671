"""The results that each ladder follows, and who opened each game id."""

from collections.abc import Mapping

import msgspec

from engine.games import GAMES
from engine.ratings.results import Position, Result
from workers.store.connection import Store
from workers.store.ratings import rating_keys
from workers.store.ratings.transaction import Transaction, read_fields

_decode = msgspec.json.Decoder(Result).decode


class StoredResults:
    def __init__(self, store: Store, game_type: str) -> None:
        self._store = store
        self._by_name = rating_keys.RESULTS + game_type
        self._order = rating_keys.RESULT_ORDER + game_type

    def count(self) -> int:
        return int(self._store._redis.zcard(self._order))

    def named(self, names: list[str]) -> dict[str, Result]:
        return {name: _decode(text) for name, text in read_fields(self._store, self._by_name, names).items()}

    def starting_at(self, position: str, limit: int) -> list[Result]:
        positions = self._store._redis.zrangebylex(self._order, f"[{position}", "+", 0, limit)
        results = self.named([Position.parse(text).name for text in positions])
        assert len(results) == len(positions), "each position has its result"
        return list(results.values())

    def replace(self, transaction: Transaction, old: list[Result], new: list[Result]) -> None:
        texts: dict[str, bytes | None] = {result.name: None for result in old}
        texts.update({result.name: msgspec.json.encode(result) for result in new})
        transaction.update_hash(self._by_name, texts)
        transaction.update_order(
            self._order, remove=(result.position for result in old), add=(result.position for result in new)
        )

    def clear(self, transaction: Transaction) -> None:
        transaction.pipeline.unlink(self._by_name, self._order)


class Openings:
    """For each game id of one game type, when each host's game was seen to open."""

    def __init__(self, store: Store, game_type: str) -> None:
        self._store = store
        in_format_1 = GAMES[game_type].RATING.RULES.in_format_1
        self._prefix = rating_keys.OPENINGS if in_format_1 else f"{rating_keys.OPENINGS}{game_type}/"

    def of(self, game_id: str) -> dict[str, float]:
        return {
            host: float(seen) for host, seen in self._store._redis.hgetall(self._prefix + game_id).items()
        }

    def update(self, transaction: Transaction, game_id: str, by_host: Mapping[str, float | None]) -> None:
        """None removes a host's opening."""
        transaction.update_hash(self._prefix + game_id, by_host)


def clear_all_openings(transaction: Transaction) -> None:
    for redis_key in transaction.store._redis.scan_iter(f"{rating_keys.OPENINGS}*", count=5000):
        transaction.pipeline.unlink(redis_key)
