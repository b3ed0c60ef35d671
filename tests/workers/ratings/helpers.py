"""Verdicts put straight into a store, and what the ratings make of them."""

import random
from functools import cache

from engine import jsontext
from engine.games import GAMES
from engine.ratings.ladder import ranking_of
from tests.engine.ratings.verdicts import match
from tests.support.matches import START
from workers import ratings
from workers.ratings import feed
from workers.store import redis_keys
from workers.store.ratings import changed_games
from workers.store.ratings.transaction import read_state


def game_ref(verdict):
    return "/".join([verdict.game, *([verdict.host] if hasattr(verdict, "host") else []), verdict.id])


def put_text(store, game_ref, text):
    store._redis.hset(redis_keys.GAME + game_ref, "verdict", text, {"judged_at": 0})
    store._redis.sadd(redis_keys.GAMES, game_ref)
    store._redis.sadd(redis_keys.CHANGED, game_ref)


def put(store, *verdicts):
    """What judging leaves behind."""
    for verdict in verdicts:
        put_text(store, game_ref(verdict), jsontext.dumps(verdict))


def shed(store, *verdicts):
    for verdict in verdicts:
        store._redis.delete(redis_keys.GAME + game_ref(verdict))
        store._redis.srem(redis_keys.GAMES, game_ref(verdict))
        store._redis.sadd(redis_keys.CHANGED, game_ref(verdict))


def settle(store, *verdicts, now=START, wait=False):
    """Run the job as the sweep would. With `wait`, also at each later time that it asks for."""
    put(store, *verdicts)
    while now is not None:
        while changed_games.is_due(store, now):
            ratings.catch_up(store, now)
        now = read_state(store).resume_at if wait else None


def shown(store, game_type="gomoku"):
    return ratings.leaderboard(store, game_type, 200)


def recomputed(verdicts):
    verdicts = list(verdicts)
    return ranking_of(GAMES[verdicts[0].game].RATING.RULES, verdicts) if verdicts else []


def feed_ids(store, **filters):
    return [item.id for item in feed.page(store, 200, **filters).items]


@cache
def league(size):
    chance = random.Random(size)
    return [match(n, *chance.sample("abcdef", 2), chance.choice(["first", "second"])) for n in range(size)]
