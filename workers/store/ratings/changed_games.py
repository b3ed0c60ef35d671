"""The games that wait to be rated.

A game is *changed* when its verdict is written or removed. A round starts by making all the changed
games *taken*, and ends when it has worked those off. One that it cannot rate yet is *postponed*.
"""

from engine.games import GAMES
from workers.store import redis_keys, verdicts
from workers.store.connection import Store
from workers.store.ratings import rating_keys
from workers.store.ratings.transaction import FROM_SCRATCH, Transaction, commit, read_state

_ROUND_UNDER_WAY = "ratings"
"""It stands among the changed games during a round, so that a killed job is followed by another."""


def is_pending(store: Store) -> bool:
    """Whether a game has changed, or a round is under way."""
    return bool(store._redis.exists(redis_keys.CHANGED))


def is_due(store: Store, now: float) -> bool:
    """Whether the ratings' job has anything to do."""
    if is_pending(store):
        return True
    resume_at = read_state(store).resume_at
    return resume_at is not None and resume_at <= now


def any_changed(store: Store) -> bool:
    return any(member != _ROUND_UNDER_WAY for member in store._redis.srandmember(redis_keys.CHANGED, 2))


def take_changed(transaction: Transaction) -> None:
    """Only between rounds, since it replaces the taken games."""
    transaction.pipeline.rename(redis_keys.CHANGED, rating_keys.TAKEN)
    transaction.pipeline.srem(rating_keys.TAKEN, _ROUND_UNDER_WAY)


def take(transaction: Transaction, game_refs: list[str]) -> None:
    if game_refs:
        transaction.pipeline.sadd(rating_keys.TAKEN, *game_refs)


def take_every_game(transaction: Transaction) -> None:
    transaction.pipeline.sunionstore(rating_keys.TAKEN, [rating_keys.TAKEN, redis_keys.GAMES])


def replay_all(store: Store) -> None:
    """Have every game collected again, and the ladders made afresh. Only while no worker is running."""

    def start(transaction: Transaction) -> bool:
        for game_type in GAMES:
            transaction.state.ladder(game_type).mark_stale(FROM_SCRATCH)
        take_every_game(transaction)
        begin_round(transaction)
        return True

    commit(store, start)


def take_postponed(transaction: Transaction, game_type: str) -> None:
    postponed = rating_keys.POSTPONED + game_type
    transaction.pipeline.sunionstore(rating_keys.TAKEN, [rating_keys.TAKEN, postponed])
    transaction.pipeline.unlink(postponed)


def some_taken(store: Store, limit: int) -> list[str]:
    return list(store._redis.srandmember(rating_keys.TAKEN, limit))


def mark_collected(transaction: Transaction, game_refs: list[str]) -> None:
    transaction.pipeline.srem(rating_keys.TAKEN, *game_refs)


def postpone(transaction: Transaction, game_type: str, game_refs: list[str]) -> None:
    if game_refs:
        transaction.pipeline.sadd(rating_keys.POSTPONED + game_type, *game_refs)


def any_postponed(store: Store, game_type: str) -> bool:
    return bool(store._redis.exists(rating_keys.POSTPONED + game_type))


def begin_round(transaction: Transaction) -> None:
    transaction.pipeline.sadd(redis_keys.CHANGED, _ROUND_UNDER_WAY)


def end_round(transaction: Transaction) -> None:
    transaction.pipeline.srem(redis_keys.CHANGED, _ROUND_UNDER_WAY)


def load_verdicts(store: Store, game_refs: list[str], max_bytes: int) -> dict[str, str | None]:
    """The verdicts of the first few games: as many as fit, and at least one. None if a game has none."""
    chosen: list[str] = []
    total = 0
    for game_ref, size in zip(game_refs, verdicts.sizes(store, game_refs), strict=True):
        total += size
        if chosen and total > max_bytes:
            break
        chosen.append(game_ref)
    found = zip(chosen, verdicts.get_many(store, chosen), strict=True)
    return {game_ref: stored.json if stored else None for game_ref, stored in found}
