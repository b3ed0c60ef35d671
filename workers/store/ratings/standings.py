"""Where each player stands now, its ranks, and whom it has met. Hidden keys have no rank."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from sqlalchemy import (
    Column,
    ColumnElement,
    bindparam,
    case,
    delete,
    func,
    insert,
    select,
    tuple_,
    update,
)

from engine.ratings import proven
from engine.ratings.results import Result
from engine.ratings.standing import MIN_OPPONENTS, Rating, row, sort_text
from workers.store.database import AnyRow, among, in_batches
from workers.store.ratings.results import AFTER_ALL, WANTED, holder_of, look_up, nearest, standing_of
from workers.store.schema import hidden_keys, meetings, notes, standings, steps
from workers.store.store import Store

Order = Literal["elo", "proven"]

_IS_SHOWN = standings.c.pubkey.not_in(select(hidden_keys.c.pubkey))
_PROVISIONAL = "1"
"""A provisional player's place in Elo's order begins with this, and a ranked one's with less."""


class RankingPage(NamedTuple):
    rows: list[Rating]
    next: str | None
    """Give it as `after` for the next page."""


def ranking(store: Store, ladder: str, limit: int, after: str | None, order: Order) -> RankingPage:
    """In the proven order, those who have proved nothing follow in Elo's."""
    start = tuple_(*(after or "").rpartition(" ")[::2])
    parts: list[tuple[Column[str], list[ColumnElement[bool]]]] = [(standings.c.by_elo, [])]
    if order == "proven":
        by_proof = standings.c.by_proof
        parts = [(by_proof, [by_proof.is_not(None)]), (standings.c.by_elo, [by_proof.is_(None)])]
    found: list[AnyRow] = []
    for column, conditions in parts:
        query = select(standings, column.label("place")).where(standings.c.ladder == ladder, *conditions)
        query = query.where(_IS_SHOWN, tuple_(column, standings.c.pubkey) > start)
        found += store.rows(query.order_by(column, standings.c.pubkey).limit(limit + 1 - len(found)))
    following = f"{found[limit - 1].place} {found[limit - 1].pubkey}" if len(found) > limit else None
    return RankingPage(_with_ranks(store, ladder, found[:limit]), following)


def rows(store: Store, ladder: str, pubkeys: Iterable[str]) -> list[Rating]:
    """Of those who have a rated game, in the order given."""
    holders = _holders(ladder, pubkeys)
    query = select(standings).where(among(standings.c.holder, "holders"))
    found = {each.holder: each for each in store.rows(query, holders=list(holders))}
    return _with_ranks(store, ladder, [found[holder] for holder in holders if holder in found])


def _with_ranks(store: Store, ladder: str, found: list[AnyRow]) -> list[Rating]:
    ranked = {each.pubkey: each.by_elo for each in found if each.by_elo < _PROVISIONAL}
    ranks = _ranks(store, ladder, standings.c.by_elo, ranked)
    placed = {each.pubkey: each.by_proof for each in found if each.by_proof}
    proven_ranks = _ranks(store, ladder, standings.c.by_proof, placed)
    ratings = []
    for each in found:
        ratings.append(row(each.pubkey, standing_of(each.standing), each.pubkey not in ranked))
        ratings[-1].rank, ratings[-1].proven_rank = ranks.get(each.pubkey), proven_ranks.get(each.pubkey)
        ratings[-1].proven = each.proven
    return ratings


def _ranks(store: Store, ladder: str, column: Column[str], places: Mapping[str, str]) -> dict[str, int]:
    """One walk down the index, as far as the lowest of these players."""
    if not places:
        return {}
    rank = func.row_number().over(order_by=(column, standings.c.pubkey))
    ahead = select(standings.c.pubkey, rank).where(standings.c.ladder == ladder, _IS_SHOWN)
    counted = ahead.where(column <= max(places.values())).subquery()
    return dict(store.rows(select(counted).where(counted.c.pubkey.in_(places))))


def opponent_counts(store: Store, ladder: str, pubkeys: Iterable[str]) -> dict[str, int]:
    holders = _holders(ladder, pubkeys)
    query = select(meetings.c.holder, func.count(meetings.c.opponent.distinct()))
    counts = store.rows(query.where(meetings.c.holder.in_(holders)).group_by(meetings.c.holder))
    return {holders[holder]: count for holder, count in counts}


_OPPONENTS = (
    select(meetings.c.opponent).where(meetings.c.holder == WANTED.c.holder).group_by(meetings.c.opponent)
)
_HAS_MET_ENOUGH = _OPPONENTS.offset(MIN_OPPONENTS - 1).limit(1).scalar_subquery().is_not(None)
_NOW = select(WANTED, nearest(steps.c.standing, "before"), _HAS_MET_ENOUGH)


_IS_UNSHOWN = notes.c.subject == bindparam("of")
_UNSHOWN = select(notes.c.name).where(_IS_UNSHOWN).limit(bindparam("count"))
_SHOWN = delete(notes).where(_IS_UNSHOWN, among(notes.c.name, "pubkeys"))


def note_unshown(store: Store, ladder: str, pubkeys: Iterable[str]) -> None:
    """These players' steps have changed. Their rows stay as they are until `show`."""
    store.put(notes, [{"subject": f"unshown {ladder}", "name": pubkey, "text": ""} for pubkey in pubkeys])


def has_unshown(store: Store, ladder: str) -> bool:
    return bool(store.rows(_UNSHOWN, of=f"unshown {ladder}", count=1))


def show(store: Store, ladder: str, limit: int) -> None:
    """Make each unshown row from the player's last step. One who is left with no games leaves the ladder."""
    pubkeys = store.column(_UNSHOWN, of=f"unshown {ladder}", count=limit)
    store.write(_SHOWN, {"of": f"unshown {ladder}", "pubkeys": pubkeys})
    holders, kept, gone = _holders(ladder, pubkeys), [], []
    found = look_up(store, _NOW, ((holder, AFTER_ALL) for holder in holders))
    for (holder, _), (packed, has_met_enough) in found.items():
        if packed and (standing := standing_of(packed)).games:
            who = {"holder": holder, "ladder": ladder, "pubkey": holders[holder]}
            kept.append({"standing": packed, "by_elo": sort_text(standing, has_met_enough), **who})
        else:
            gone.append({"gone": holder})
    store.put(standings, kept)
    store.write(delete(standings).where(standings.c.holder == bindparam("gone")), gone)


def replace_meetings(store: Store, old: Mapping[int, Result], new: Mapping[int, Result]) -> None:
    """Of rated games, by their numbers."""
    is_this = [column == bindparam(column.name) for column in meetings.primary_key]
    store.write(delete(meetings).where(*is_this), list(_meetings(old)))
    store.write(insert(meetings), list(_meetings(new)))


def _meetings(games: Mapping[int, Result]) -> Iterator[dict[str, Any]]:
    for number, result in games.items():
        first, second = (_holders(result.game_type, side) for side in result.sides)
        how = {"result": number, "by_invitation": result.by_invitation, "on_time": bool(result.lost_on_time)}
        for side, others, score in (first, second, 1 - result.score), (second, first, result.score):
            for holder in side:
                yield from (
                    {"holder": holder, "opponent": other, "half_points": int(2 * score), **how}
                    for other in others
                )


def provable_records(store: Store, ladder: str, anchors: Collection[str]) -> list[proven.Record]:
    """Among the keys that could be placed: those that scored against an anchor or another such key."""
    fixed = list(_holders(ladder, anchors))
    counts = _counts_as_proof(fixed)
    reached = select(standings.c.holder).where(standings.c.holder.in_(fixed)).cte(recursive=True)
    scorers = select(meetings.c.opponent).join(reached, reached.c.holder == meetings.c.holder)
    reached = reached.union(scorers.where(counts, meetings.c.half_points > 0))
    keys = select(standings.c.holder, standings.c.pubkey).join(
        reached, reached.c.holder == standings.c.holder
    )
    pubkeys: dict[bytes, str] = dict(store.rows(keys))
    pair = meetings.c.opponent, meetings.c.holder
    sums = select(*pair, func.count(), func.sum(meetings.c.half_points))
    sums = sums.where(among(meetings.c.holder, "holders"), counts).group_by(*reversed(pair))
    return [
        proven.Record(pubkeys[player], pubkeys[opponent], games, half_points / 2)
        for holders in in_batches(pubkeys, 500)
        for player, opponent, games, half_points in store.rows(sums, holders=holders)
        if player in pubkeys
    ]


def records_against_proven(store: Store, ladder: str, pubkey: str, anchors: Collection[str]) -> list[AnyRow]:
    """Each proven opponent's key, rating and place, the games that count, and its half points in them."""
    opponent = standings.c.pubkey, standings.c.proven, standings.c.by_proof
    query = select(*opponent, func.count(), func.sum(meetings.c.half_points))
    query = query.join(meetings, meetings.c.opponent == standings.c.holder).where(
        meetings.c.holder == holder_of(ladder, pubkey),
        standings.c.proven.is_not(None),
        _counts_as_proof(list(_holders(ladder, anchors))),
    )
    return list(store.rows(query.group_by(*opponent).order_by(standings.c.by_proof)))


def _counts_as_proof(anchors: list[bytes]) -> ColumnElement[bool]:
    """As `proven.counts` does."""
    loser = case((meetings.c.half_points == 0, meetings.c.opponent), else_=meetings.c.holder)
    return meetings.c.by_invitation & ~(meetings.c.on_time & loser.in_(anchors))


def proven_places(store: Store, ladder: str, pubkey: str | None = None) -> dict[str, str]:
    """Where this player, or each, stands in the proven order."""
    whose = standings.c.holder == holder_of(ladder, pubkey) if pubkey else standings.c.ladder == ladder
    query = select(standings.c.pubkey, standings.c.by_proof).where(whose, standings.c.by_proof.is_not(None))
    return dict(store.rows(query))


def set_proven(store: Store, ladder: str, ratings: Iterable[tuple[str, int | None, str | None]]) -> None:
    """Each pubkey with its proven rating and its place in that order."""
    values = [{"of": holder_of(ladder, key), "proven": rating, "by_proof": at} for key, rating, at in ratings]
    store.write(update(standings).where(standings.c.holder == bindparam("of")), values)


def _holders(ladder: str, pubkeys: Iterable[str]) -> dict[bytes, str]:
    return {holder_of(ladder, pubkey): pubkey for pubkey in pubkeys}


def edition(store: Store, ladder: str) -> int:
    """It rises whenever a row may have moved."""
    return store.counter(f"editions of {ladder}")


def note_change(store: Store, ladder: str) -> None:
    store.count(f"editions of {ladder}")
