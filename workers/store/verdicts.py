"""Reading the verdicts that the workers keep. A verdict comes without the words of hidden keys."""

import re
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from sqlalchemy import select

from engine import games, jsontext
from workers.store import hidden, search_index
from workers.store.database import among
from workers.store.schema import due_rulings, key_of, topics, verdicts
from workers.store.store import Store

_PUBKEY = re.compile(r'"([0-9a-f]{64})"')

_WITH_NAMES = verdicts.join(topics, topics.c.number == verdicts.c.game)
_STORED = (
    select(
        topics.c.name,
        hidden.STAMP.scalar_subquery(),
        *verdicts.c["json", "status", "judged_at"],
        *due_rulings.c["waiting_for", "is_withheld"],
    )
    .select_from(_WITH_NAMES.outerjoin(due_rulings, due_rulings.c.game == verdicts.c.game))
    .where(among(topics.c.key, "keys"))
)
_SIZES = select(topics.c.name, verdicts.c.size).select_from(_WITH_NAMES).where(among(topics.c.key, "keys"))


class Stored(NamedTuple):
    json: str
    status: str
    judged_at: int
    """The `now` of the verdict."""
    waiting_for: str | None
    """What the publisher last found a due ruling to wait for, or why it is withheld."""
    is_withheld: bool = False
    is_opener_hidden: bool = False


def get(store: Store, game_ref: str) -> Stored | None:
    return get_many(store, [game_ref])[0]


def get_many(store: Store, game_refs: list[str]) -> list[Stored | None]:
    found = {}
    for name, stamp, text, status, judged_at, waiting_for, is_withheld in store.rows_among(
        _STORED, "keys", map(key_of, game_refs)
    ):
        stored = Stored(
            text, status, int(judged_at), waiting_for and jsontext.loads(waiting_for), bool(is_withheld)
        )
        hidden_pubkeys = hidden.pubkeys_at(store, stamp) if stamp else {}
        found[name] = _without_hidden(store, name, stored, hidden_pubkeys)
    return [found.get(game_ref) for game_ref in game_refs]


def _without_hidden(store: Store, game_ref: str, stored: Stored, hidden_pubkeys: Mapping[str, int]) -> Stored:
    """A verdict names whoever it quotes, so one that names no hidden key need not be parsed."""
    if not hidden_pubkeys or hidden_pubkeys.keys().isdisjoint(_PUBKEY.findall(stored.json)):
        return stored
    game_type, _ = games.split_ref(game_ref)
    verdict = jsontext.loads_as(stored.json, game_type.RATING.VERDICT)
    names_of = partial(search_index.profile_names, store)
    text = jsontext.dumps(game_type.without_words_of(verdict, hidden_pubkeys, names_of))
    return stored._replace(json=text, is_opener_hidden=game_type.opener(verdict) in hidden_pubkeys)


def sizes(store: Store, game_refs: list[str]) -> list[int]:
    """The bytes in each game's verdict. A game that has none gives 0."""
    found = {row[0]: row[1] for row in store.rows_among(_SIZES, "keys", map(key_of, game_refs))}
    return [found.get(game_ref, 0) for game_ref in game_refs]


def members(store: Store, game_refs: list[str]) -> list[str]:
    """The keys that play in these games, by their last verdicts, those of the first game first."""
    found: list[str] = []
    for game_ref, stored in zip(game_refs, get_many(store, game_refs), strict=True):
        game_type, _ = games.split_ref(game_ref)
        if stored:
            found += game_type.outline(jsontext.loads_as(stored.json, game_type.RATING.VERDICT)).members
    return list(dict.fromkeys(found))
