"""Which games are to be judged, and storing their verdicts.

Each game has a time at which it is next judged: now if an event came, or else when its verdict changes
by itself. Taking a game for a job sets that time 15 s ahead, so a lost job is queued again then. The
time is removed only when a verdict on the game's latest version is stored.
"""

from collections.abc import Sequence

from msgspec import Struct

from engine.game import Outline
from workers.store import redis_keys
from workers.store.connection import Store, in_batches
from workers.store.inboxes import InboxEntry


class JudgedGame(Struct):
    game: str
    version: int
    now: float
    judge_at: int | None
    verdict: str
    outline: Outline | None
    """None while no game has been opened under this name."""
    further_topics: list[str]
    events: int
    bytes_of_events: int
    inbox_entries: list[InboxEntry]
    dispute_wait_s: int
    search_terms: list[str]


def take_due_games(store: Store, now: float, limit: int) -> list[str]:
    """One job's worth: fewer than `limit` if they have many events."""
    return list(store._run("take_due_games", {"now": now, "limit": limit}))


def take_urgent_games(store: Store, game_refs: Sequence[str], now: float) -> list[str]:
    """Those that may have an urgent job: they are not heavy, and have none waiting."""
    return list(store._run("take_urgent_games", {"now": now, "games": game_refs}))


def due_count(store: Store, now: float) -> int:
    """Games whose time has come, and that no job has taken yet."""
    return store._redis.zcount(redis_keys.JUDGE_AT, "-inf", now)


def backlog_count(store: Store) -> int:
    """Games whose verdict does not yet take in what a relay's catch-up brought."""
    return store._redis.zcard(redis_keys.BACKLOG)


def hasten_backlog(store: Store, now: float) -> None:
    """Those games need wait for nothing more."""
    backlog = (game_ref for game_ref, _ in store._redis.zscan_iter(redis_keys.BACKLOG, "*", count=500))
    for game_refs in in_batches(backlog, 500):
        store._redis.zadd(redis_keys.JUDGE_AT, dict.fromkeys(game_refs, now), xx=True, lt=True)


def begin(store: Store, game_ref: str, now: float) -> bool:
    """Count a try. False if the game is gone, or set aside after too many."""
    return bool(store._run("begin", {"game": game_ref, "now": now}))


def note_failure(store: Store, game_ref: str, error: str) -> None:
    store._redis.hset(redis_keys.GAME + game_ref, "error", error)


def write_verdict(store: Store, judged: JudgedGame) -> None:
    store._run("write_verdict", judged)


def judge_all_again(store: Store, now: float) -> None:
    """Old verdicts stand until they are replaced."""
    for game_refs in store.games():
        store._run("touch", {"now": now, "games": game_refs})


def forget_lists(store: Store) -> None:
    for redis_keys_of_lists in in_batches(store._redis.scan_iter(f"{redis_keys.LIST}*", count=5000), 500):
        store._redis.unlink(*redis_keys_of_lists)
    for game_refs in store.games():
        pipeline = store._redis.pipeline(transaction=False)
        for game_ref in game_refs:
            pipeline.hdel(redis_keys.GAME + game_ref, "lists", "quota", "listed_as", "judged_version")
        pipeline.execute()
