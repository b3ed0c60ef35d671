"""The jobs that RQ runs. They carry only games' keys, so running one twice or late does no harm."""

import logging
from collections.abc import Callable

import redis

from engine import games, jsontext
from workers.store import Store, archive, redis_keys

log = logging.getLogger(__name__)


def judge_game(store: Store, key: str, now: float) -> None:
    loaded = archive.load(store, key, now, follow=True)
    if loaded is None:
        store.redis.zrem(redis_keys.LOOKS, key)
        return
    game, game_id = games.split_key(key)
    verdict = game.verdict(game_id, loaded.evidence)
    outline = game.outline(verdict) if verdict else None
    looks = [loaded.evidence.next_change(), outline.next_look if outline else None]
    store.run(
        "write_verdict",
        key,
        loaded.version,
        now,
        min(filter(None, looks), default=""),
        jsontext.dumps(verdict) if verdict else "",
        jsontext.dumps(outline),
        jsontext.dumps(loaded.further_topics),
    )


def judge_games(store: Store, game_keys: list[str], clock: Callable[[], float]) -> None:
    """Judge each game. One that fails is tried again later, and holds up no other."""
    for key in game_keys:
        if not store.run("begin", key, clock()):
            continue
        try:
            judge_game(store, key, clock())
        except (redis.ConnectionError, redis.TimeoutError):
            raise
        except Exception as error:  # An exception is never a verdict: our bug must not look like cheating.
            log.exception("judging failed", extra={"game": key})
            store.redis.hset(redis_keys.GAME + key, "error", type(error).__name__)
