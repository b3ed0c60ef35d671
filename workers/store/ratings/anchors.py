"""The anchors, on whose fixed ratings the proven ones rest (F6). They are the operator's choice."""

from collections.abc import Mapping, Sequence

import msgspec

from engine import jsontext
from workers.store.store import Store

CHANGES = "changes to proofs"
"""The counter that rises with anything on which a proven rating depends."""


class HouseBot(msgspec.Struct, frozen=True):
    pubkey: str
    name: str
    level: int
    rating: int


class _Anchors(msgspec.Struct):
    named: dict[str, int] = {}
    bots: dict[str, int] = {}
    """Those that no longer run too, so that what players proved against them stands."""
    house: list[HouseBot] = []


def ratings(store: Store) -> dict[str, int]:
    anchors = _load(store)
    return anchors.bots | anchors.named


def house(store: Store) -> list[HouseBot]:
    """The resident bots that run now, the weakest first."""
    fixed = ratings(store)
    bots = [msgspec.structs.replace(bot, rating=fixed[bot.pubkey]) for bot in _load(store).house]
    return sorted(bots, key=lambda bot: bot.level)


def set_named(store: Store, named: Mapping[str, int]) -> None:
    """Replace the operator's own anchors. Naming none also drops the resident bots that no longer run."""
    with store.writing(durable=True):
        anchors = _load(store)
        bots = anchors.bots if named else {bot.pubkey: bot.rating for bot in anchors.house}
        _save(store, _Anchors(dict(named), bots, anchors.house))


def set_house(store: Store, bots: Sequence[HouseBot]) -> None:
    with store.writing(durable=True):
        anchors = _load(store)
        ever = anchors.bots | {bot.pubkey: bot.rating for bot in bots}
        _save(store, _Anchors(anchors.named, ever, list(bots)))


def _load(store: Store) -> _Anchors:
    return jsontext.loads_as(store.meta("anchors") or "{}", _Anchors)


def _save(store: Store, anchors: _Anchors) -> None:
    if anchors != _load(store):
        store.set_meta("anchors", jsontext.dumps(anchors))
        store.count(CHANGES)
