"""From changed verdicts to the results that the ladders follow, and to the feed's rulings."""

import logging

import msgspec

from engine import jsontext
from engine.gomoku import verdict as gomoku
from engine.ratings.results import VERDICTS, Result, Verdict, first_opener, name_of, opening_of, result_of
from engine.werewolf import verdict as werewolf
from engine.werewolf.pipeline import game_key
from workers.ratings import feed
from workers.ratings.state import Work, fields
from workers.store import Store, verdicts
from workers.store.ratings import rating_keys

_BATCH = 200

log = logging.getLogger(__name__)
_decode_result = msgspec.json.Decoder(Result).decode


def take_in(work: Work) -> bool:
    """Work off some of the taken games. Returns whether there were any."""
    taken = work.store.redis.srandmember(rating_keys.TAKEN, _BATCH)
    if not taken:
        return False
    work.writes.srem(rating_keys.TAKEN, *taken)
    texts = [stored.json if stored else None for stored in verdicts.get_many(work.store, taken)]
    found = dict(zip(taken, map(_decode, taken, texts), strict=True))
    matches = [verdict for verdict in found.values() if isinstance(verdict, gomoku.Verdict)]
    tables = [verdict for verdict in found.values() if isinstance(verdict, werewolf.Verdict)]
    feed.note_rulings(work, matches)
    _store_results(work, "gomoku", {match.id: result_of(match) for match in matches})
    _store_results(work, "werewolf", _table_results(work, tables))
    return True


def openings(store: Store, game_id: str) -> dict[str, float]:
    return {host: float(seen) for host, seen in store.redis.hgetall(rating_keys.OPENINGS + game_id).items()}


def _decode(key: str, text: str | None) -> Verdict | None:
    try:
        return msgspec.convert(jsontext.loads(text), VERDICTS[key.partition("/")[0]]) if text else None
    except ValueError:  # One bad verdict must not stop the ladders.
        log.exception("a verdict cannot be rated", extra={"game": key})
        return None


def _table_results(work: Work, tables: list[werewolf.Verdict]) -> dict[str, Result | str | None]:
    """F4: a game that takes its id from another, or gives it up, has the other looked at again."""
    by_id = {table.id: openings(work.store, table.id) for table in tables}
    former = {game_id: first_opener(hosts) for game_id, hosts in by_id.items()}
    for table in tables:
        if (seen := opening_of(table)) is None:
            by_id[table.id].pop(table.host, None)
            work.writes.hdel(rating_keys.OPENINGS + table.id, table.host)
        else:
            by_id[table.id][table.host] = seen
            work.writes.hset(rating_keys.OPENINGS + table.id, table.host, seen)
    firsts = {game_id: first_opener(hosts) for game_id, hosts in by_id.items()}
    for game_id, first in firsts.items():
        if first != former[game_id]:
            work.writes.sadd(
                rating_keys.TAKEN, *(game_key(host, game_id) for host in (first, former[game_id]) if host)
            )
    return {
        name_of(game_key(table.host, table.id)): result_of(table) if firsts[table.id] == table.host else None
        for table in tables
    }


def _store_results(work: Work, game: str, results: dict[str, Result | str | None]) -> None:
    progress, stored, order = (
        work.state.ladders[game],
        rating_keys.RESULTS + game,
        rating_keys.RESULT_ORDER + game,
    )
    added = {}
    for (name, found), text in zip(results.items(), fields(work.store, stored, list(results)), strict=True):
        old, new = _decode_result(text) if text else None, found if isinstance(found, Result) else None
        if old and old != new:
            work.writes.hdel(stored, name).zrem(order, old.position)
            progress.mark_stale(old.position)
        if new and old != new:
            added[name] = new
            progress.mark_stale(new.position)
    if added:
        work.writes.hset(stored, mapping={name: msgspec.json.encode(new) for name, new in added.items()})
        work.writes.zadd(order, {new.position: 0 for new in added.values()})
