"""The games on each ladder, in their order, and each holder's standing after each of them."""

import re
import zlib
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal, NamedTuple

import msgspec
from sqlalchemy import (
    ColumnElement,
    Select,
    bindparam,
    delete,
    exists,
    func,
    insert,
    select,
    union_all,
    update,
)

from engine.ratings.ladder import Entry, Step
from engine.ratings.results import Result, SettlingRuling, game_ref_of
from engine.ratings.standing import Standing
from workers.store.database import among, in_batches
from workers.store.schema import IS_STALE, hidden_keys, key_of, results, steps, topics, verdicts
from workers.store.store import Store

StepKey = tuple[bytes, str]
"""A holder and a position."""
AFTER_ALL = "~"
_HASH = re.compile(r"[0-9a-f]{64}")


class Game(msgspec.Struct, array_like=True):
    """All that the ratings keep of one game."""

    number: int
    ladder: str
    name: str
    result: Result | None = None
    opening: float | None = None
    ruling: SettlingRuling | None = None
    has_lost_its_id: bool = False
    """Another host's game of the same id is rated instead (F4)."""
    steps: list[Step] | None = None
    """Empty for a repeat, and None if it is not on the ladder or the formula failed."""
    revised_at: int = 0
    is_stale: bool = False
    """A standing from which it was rated has changed since."""

    @property
    def on_ladder(self) -> Result | None:
        return None if self.has_lost_its_id else self.result

    @property
    def entry(self) -> Entry | None:
        return Entry(self.result.position, self.steps) if self.result and self.steps else None


class Change(NamedTuple):
    number: int
    """The verdict's."""
    game: int
    game_ref: str
    json: str


class Around(NamedTuple):
    """One holder's steps around a position."""

    before_at: str
    before: Standing | None
    here: Standing | None
    next_game: int | None


def order_of(position: str) -> str:
    """A position stands in five rows, and half of the id or key that ends it is enough to sort it."""
    return position[:-32] if _HASH.fullmatch(position[-64:]) else position


def holder_of(ladder: str, name: str) -> bytes:
    return key_of(f"{ladder} {name}")


def standing_of(packed: bytes) -> Standing:
    return msgspec.msgpack.decode(packed, type=Standing)


_NEW_VERDICTS = verdicts.c.number > bindparam("after")
_SIZES = select(verdicts.c.number, verdicts.c.size).where(_NEW_VERDICTS)
_CHANGES = (
    select(verdicts.c.number, verdicts.c.game, topics.c.name, verdicts.c.json)
    .join(topics, topics.c.number == verdicts.c.game)
    .where(_NEW_VERDICTS, verdicts.c.number <= bindparam("last"))
    .order_by(verdicts.c.number)
)
_HAS_CHANGES = select(exists().where(_NEW_VERDICTS) | exists().where(results.c.game.is_(None)))


def has_changes(store: Store, after: int) -> bool:
    return bool(store.value(_HAS_CHANGES, after=after))


def changes(store: Store, after: int, limit: int, max_bytes: int) -> list[Change]:
    """The next verdicts. One that is larger than `max_bytes` comes alone."""
    last = after
    for number, size in store.rows(_SIZES.order_by(verdicts.c.number).limit(limit), after=after):
        max_bytes -= size
        if max_bytes < 0 and last > after:
            break
        last = number
    return [Change(*row) for row in store.rows(_CHANGES, after=after, last=last)]


_GAMES = select(results.c.packed, results.c.is_stale)
_NUMBERED = among(results.c.number, "numbers")
_ON_LADDER = (results.c.ladder == bindparam("ladder")) & results.c.position.is_not(None)
_HOST_IS_SHOWN = ~exists().where(hidden_keys.c.pubkey == results.c.host)


def numbered(store: Store, numbers: Iterable[int]) -> list[Game]:
    return _games(store, _GAMES.where(_NUMBERED), numbers=list(numbers))


def named(store: Store, game_refs: Iterable[str]) -> list[Game]:
    numbers = select(topics.c.number).where(topics.c.key.in_([key_of(each) for each in game_refs]))
    return _games(store, _GAMES.where(results.c.number.in_(numbers)))


def removed(store: Store, limit: int) -> list[Game]:
    """Those that the store no longer has."""
    return _games(store, _GAMES.where(results.c.game.is_(None)).limit(limit))


def opened_as(store: Store, ladder: str, game_ids: Iterable[str]) -> list[Game]:
    opened_ids = [game_ref_of(ladder, game_id) for game_id in game_ids]
    return _games(store, _GAMES.where(results.c.opened_id.in_(opened_ids)))


def starting_at(store: Store, ladder: str, start: str, limit: int) -> list[Game]:
    query = _GAMES.where(_ON_LADDER, results.c.position >= start).order_by(results.c.position)
    return _games(store, query.limit(limit), ladder=ladder)


def latest(
    store: Store, ladder: str, limit: int, before: str | None, player: str | None, *, shown_only: bool = False
) -> list[Game]:
    """Rated games, the latest first. `shown_only` leaves out those of hidden hosts."""
    if player:
        table, query = steps, _GAMES.join(steps, steps.c.result == results.c.number)
        query = query.where(steps.c.holder == holder_of(ladder, player))
    else:
        table, query = results, _GAMES.where(results.c.ladder == ladder)
    query = query.where(table.c.is_rated, table.c.position < order_of(before or AFTER_ALL))
    query = query.where(_HOST_IS_SHOWN) if shown_only else query
    return _games(store, query.order_by(table.c.position.desc()).limit(limit))


_FIRST_STALE = select(func.min(results.c.position)).where(_ON_LADDER, IS_STALE)
_FROM_THE_END = (
    select(results.c.position)
    .where(_ON_LADDER)
    .order_by(results.c.position.desc())
    .offset(bindparam("skipped"))
).limit(1)


def first_stale(store: Store, ladder: str) -> str | None:
    position: str | None = store.value(_FIRST_STALE, ladder=ladder)
    return position


def start_of_last(store: Store, ladder: str, games: int) -> str:
    return store.value(_FROM_THE_END, ladder=ladder, skipped=games - 1) or ""


_JUDGED = select(verdicts.c.game).where(verdicts.c.game == bindparam("judged")).scalar_subquery()
_SAVE = insert(results).values(game=_JUDGED)  # Null if the game has gone meanwhile.
_FORGET = delete(results).where(_NUMBERED)


def save(store: Store, games: Collection[Game]) -> None:
    """A game of which nothing is kept has no row."""
    store.write(_FORGET, {"numbers": [game.number for game in games]})
    kept = [game for game in games if game.result or game.ruling or game.opening is not None]
    store.write(_SAVE, [_row(game) for game in kept])


def mark_stale(store: Store, numbers: Collection[int]) -> None:
    if numbers:
        store.write(update(results).where(_NUMBERED).values(is_stale=True), {"numbers": list(numbers)})


def distrust(store: Store, after: int, limit: int) -> int | None:
    """Have the next games rated again, or withdrawn if they have no verdict. Returns the last number."""
    following = select(results.c.number).where(results.c.number > after).order_by(results.c.number)
    numbers = store.column(following.limit(limit))
    judged = select(verdicts.c.game).where(verdicts.c.game == results.c.number).scalar_subquery()
    again = update(results).where(_NUMBERED).values(is_stale=results.c.position.is_not(None), game=judged)
    store.write(again, {"numbers": numbers})
    return max(numbers, default=None)


def _wanted(row: int) -> Select[Any, Any]:
    return select(
        *(bindparam(f"{key.name}{row}", type_=key.type).label(key.name) for key in steps.primary_key)
    )


# A table of parameters. Its size is fixed so that it is compiled once.
_AT_ONCE = 30
WANTED = union_all(*map(_wanted, range(_AT_ONCE))).subquery()


def nearest(column: ColumnElement[Any], side: Literal["before", "here", "after"]) -> ColumnElement[Any]:
    """Of the step of the `WANTED` holder that is on this side of the wanted position."""
    own, wanted = steps.c.position, WANTED.c.position
    is_on_side = {"before": own < wanted, "here": own == wanted, "after": own > wanted}[side]
    query = select(column).where(steps.c.holder == WANTED.c.holder, is_on_side)
    return query.order_by(own.desc() if side == "before" else own).limit(1).scalar_subquery()


def look_up(store: Store, query: Select[*tuple[Any, ...]], keys: Iterable[StepKey]) -> dict[StepKey, Any]:
    """The query's first columns are those of `WANTED`. Gives the others, by key."""
    found: dict[StepKey, Any] = {}
    for batch in in_batches(keys, _AT_ONCE):
        values: dict[str, object] = {}
        for row, (holder, position) in enumerate(batch + batch[:1] * (_AT_ONCE - len(batch))):
            values |= {f"holder{row}": holder, f"position{row}": position}
        found |= {(holder, position): rest for holder, position, *rest in store.rows(query, **values)}
    return found


_AROUND = select(
    WANTED,
    nearest(steps.c.position, "before"),
    nearest(steps.c.standing, "before"),
    nearest(steps.c.standing, "here"),
    nearest(steps.c.result, "after"),
)
_FORGET_STEP = delete(steps).where(*(key == bindparam(key.name) for key in steps.primary_key))


def around(store: Store, wanted: Iterable[Result]) -> list[dict[str, Around]]:
    """For each result, by holder."""
    keys = [_step_keys(result) for result in wanted]
    found = {
        key: Around(before_at or "", before and standing_of(before), here and standing_of(here), next_game)
        for key, (before_at, before, here, next_game) in look_up(
            store, _AROUND, (key for each in keys for key in each.values())
        ).items()
    }
    return [{holder: found[key] for holder, key in each.items()} for each in keys]


def forget_steps(store: Store, taken_off: Iterable[Result]) -> None:
    keys = [key for result in taken_off for key in _step_keys(result).values()]
    store.write(_FORGET_STEP, [{"holder": holder, "position": position} for holder, position in keys])


def add_steps(store: Store, rated: Iterable[tuple[Game, Result, Mapping[str, Standing]]]) -> None:
    """Each game with its holders' standings after it."""
    rows = [
        {"holder": holder, "position": position, "result": game.number, "is_rated": bool(game.steps)}
        | {"standing": msgspec.msgpack.encode(after[name])}
        for game, result, after in rated
        for name, (holder, position) in _step_keys(result).items()
    ]
    store.write(insert(steps), rows)


def _step_keys(result: Result) -> dict[str, StepKey]:
    position = order_of(result.position)
    return {name: (holder_of(result.game_type, name), position) for name in result.holders}


def _row(game: Game) -> dict[str, Any]:
    game_id, _, host = game.name.partition(" ")
    return {
        "number": game.number,
        "judged": game.number,
        "ladder": game.ladder,
        "position": game.on_ladder and order_of(game.on_ladder.position),
        "is_rated": bool(game.steps),
        "is_stale": game.is_stale,
        "host": host or None,
        "opened_id": None if game.opening is None else game_ref_of(game.ladder, game_id),
        "packed": zlib.compress(msgspec.msgpack.encode(game)),  # Keys and ids in hex come to a third.
    }


def _games(store: Store, query: Select[Any], **values: Any) -> list[Game]:
    found = []
    for packed, is_stale in store.rows(query, **values):
        found.append(msgspec.msgpack.decode(zlib.decompress(packed), type=Game))
        found[-1].is_stale = is_stale
    return found
