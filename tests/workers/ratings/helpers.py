"""Verdicts put straight into a store, and what the ratings make of them."""

import random
from functools import cache

from sqlalchemy import delete, insert, select

from engine import jsontext
from engine.games import GAMES
from engine.ratings.ladder import ranking_of
from tests.engine.ratings.verdicts import match
from tests.support.matches import START
from workers import ratings
from workers.ratings import feed
from workers.store import schema


def game_ref(verdict):
    return "/".join([verdict.game, *([verdict.host] if hasattr(verdict, "host") else []), verdict.id])


def put_text(store, game_ref, text):
    key = schema.key_of(game_ref)
    number = store.value(select(schema.topics.c.number).where(schema.topics.c.key == key))
    if number is None:
        topic = {"key": key, "name": game_ref, "events": 1, "shed_at": 0, "is_broadcast": False}
        number = store.value(insert(schema.topics).returning(schema.topics.c.number), **topic)
        store.write(insert(schema.games), {"number": number, "version": 0})
    store.write(delete(schema.verdicts).where(schema.verdicts.c.game == number))
    blank = {"status": "", "judged_at": 0, "progress": "", "progress_at": 0, "size": len(text)}
    store.write(
        insert(schema.verdicts), {"game": number, "number": store.count("verdicts"), "json": text} | blank
    )


def put(store, *verdicts):
    """What judging leaves behind."""
    with store.writing():
        for verdict in verdicts:
            put_text(store, game_ref(verdict), jsontext.dumps(verdict))


def remove(store, *verdicts):
    keys = [schema.key_of(game_ref(verdict)) for verdict in verdicts]
    store.write(delete(schema.topics).where(schema.topics.c.key.in_(keys)))


def settle(store, *verdicts, now=START):
    """Run the job as the queue would, while the clock stands still."""
    put(store, *verdicts)
    while ratings.is_due(store, now):
        ratings.catch_up(store, now)


def shown(store, game_type="gomoku"):
    return ratings.leaderboard(store, game_type, 1000)


def recomputed(verdicts, anchors=None, hidden=()):
    verdicts = list(verdicts)
    return ranking_of(GAMES[verdicts[0].game].RATING.RULES, verdicts, hidden, anchors) if verdicts else []


def feed_ids(store, **filters):
    return [item.id for item in feed.page(store, 1000, **filters).items]


@cache
def league(size):
    chance = random.Random(size)
    return [match(n, *chance.sample("abcdef", 2), chance.choice(["first", "second"])) for n in range(size)]
