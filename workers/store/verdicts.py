"""Reading the verdicts and lists that the workers keep. A verdict comes without the words of hidden keys."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from engine import games, jsontext
from workers.store import hidden, redis_keys
from workers.store.connection import Store

_PUBKEY = re.compile(r'"([0-9a-f]{64})"')
_STORED_FIELDS = ("verdict", "status", "judged_at", "waiting_for", "is_withheld")


class Stored(NamedTuple):
    json: str
    status: str
    judged_at: int
    """The `now` of the verdict."""
    waiting_for: str | None
    """What the publisher last found a due ruling to wait for, or why it is withheld."""
    is_withheld: bool = False
    is_opener_hidden: bool = False


class Listing(NamedTuple):
    games: list[str]
    next: str | None
    """Give it as `after` for the next page."""


def get(store: Store, game_ref: str) -> Stored | None:
    return get_many(store, [game_ref])[0]


def get_many(store: Store, game_refs: list[str]) -> list[Stored | None]:
    pipeline = store._redis.pipeline(transaction=False)
    for game_ref in game_refs:
        pipeline.hmget(redis_keys.GAME + game_ref, _STORED_FIELDS)
    pipeline.hget(redis_keys.META, hidden.STAMP_FIELD)
    *rows, stamp = pipeline.execute()
    hidden_pubkeys = hidden.pubkeys_at(store, stamp)
    return [
        stored and _without_hidden(game_ref, stored, hidden_pubkeys)
        for game_ref, stored in zip(game_refs, map(_stored, rows), strict=True)
    ]


def _without_hidden(game_ref: str, stored: Stored, hidden_pubkeys: Mapping[str, int]) -> Stored:
    """A verdict names whoever it quotes, so one that names no hidden key need not be parsed."""
    if not hidden_pubkeys or hidden_pubkeys.keys().isdisjoint(_PUBKEY.findall(stored.json)):
        return stored
    game_type, _ = games.split_ref(game_ref)
    verdict = jsontext.loads_as(stored.json, game_type.RATING.VERDICT)
    text = jsontext.dumps(game_type.without_words_of(verdict, hidden_pubkeys))
    return stored._replace(json=text, is_opener_hidden=game_type.opener(verdict) in hidden_pubkeys)


def sizes(store: Store, game_refs: list[str]) -> list[int]:
    """The bytes in each game's verdict, without loading it. A game that has none gives 0."""
    pipeline = store._redis.pipeline(transaction=False)
    for game_ref in game_refs:
        pipeline.hstrlen(redis_keys.GAME + game_ref, "verdict")
    return list(pipeline.execute())


def _stored(values: list[str | None]) -> Stored | None:
    text, status, judged_at, waiting_for, is_withheld = values
    if text is None:
        return None
    return Stored(text, status or "", int(float(judged_at or 0)), waiting_for, is_withheld == "1")


def listing(
    store: Store, name: str, limit: int, after: str | None = None, since: int = 0, until: int | None = None
) -> Listing:
    """A page of one of the lists that `Outline.lists` names, newest first. The times are inclusive."""
    upper = min(after or "~", "~" if until is None else f"{until + 1:012d}")
    entries = store._redis.zrevrangebylex(redis_keys.LIST + name, f"({upper}", f"[{since:012d}", 0, limit + 1)
    page = entries[:limit]
    return Listing([entry.partition(" ")[2] for entry in page], page[-1] if len(entries) > limit else None)


def list_size(store: Store, name: str) -> int:
    return int(store._redis.zcard(redis_keys.LIST + name))


def list_sizes(store: Store, names: list[str]) -> list[int]:
    pipeline = store._redis.pipeline(transaction=False)
    for name in names:
        pipeline.zcard(redis_keys.LIST + name)
    return list(pipeline.execute())


def set_aside(store: Store) -> dict[str, str]:
    """The games whose job keeps failing, with the error."""
    return dict(store._redis.hgetall(redis_keys.SET_ASIDE))
