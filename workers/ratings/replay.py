"""Bringing a ladder level with the results, a chunk of games at a time.

The hidden copy is wound back to the earliest result that changed, and played forward. Then the copies
swap, and the other follows. A result that is the latest winds back nothing, so it costs the same
however long the history.
"""

from collections.abc import Iterable

import msgspec

from engine.ratings.ladder import Entry, Ladder, Standing, counters_of, table_place
from engine.ratings.results import Result
from workers.ratings import feed
from workers.ratings.state import FROM_SCRATCH, FROM_THE_FIRST, Copy, Work, fields, name_at
from workers.store import coverage
from workers.store.ratings import rating_keys

CHUNK = 500
MAX_WAIT_S = 3600
"""For a relay's history, as a read of it may never finish."""

_encode = msgspec.json.Encoder().encode
_decode_result = msgspec.json.Decoder(Result).decode
_decode_entry = msgspec.json.Decoder(Entry).decode
_decode_standing = msgspec.json.Decoder(Standing).decode


class Replay:
    def __init__(self, work: Work, game: str) -> None:
        self._work, self._game = work, game
        self._redis, self._writes = work.store.redis, work.writes
        self._progress = work.state.ladders[game]
        self._shown, self._hidden = (Copy.of(game, self._progress.swaps + ahead) for ahead in (0, 1))

    def step(self) -> bool:
        """Returns whether there was anything to do now."""
        progress = self._progress
        if progress.is_level:
            return False
        if (start := progress.hidden_stale_from) is None:
            self._swap()
        elif start == FROM_SCRATCH:
            self._wipe()
        elif not (to_undo := self._redis.zlexcount(self._hidden.applied, f"[{start}", "+")):
            self._play_forward(start)
        elif to_undo > CHUNK and self._history_is_arriving():
            return False  # Its next batch would undo this work again.
        elif to_undo > max(CHUNK, self._redis.zcard(self._hidden.applied) / 2):
            self._wipe()
        else:
            self._wind_back(start)
        return True

    def _history_is_arriving(self) -> bool:
        now = self._work.now
        return any(
            relay.backfill and relay.is_live(now) and now - relay.backfill.began_at < MAX_WAIT_S
            for relay in coverage.states(self._work.store).values()
        )

    def _wipe(self) -> None:
        self._writes.unlink(*self._hidden)
        self._progress.hidden_stale_from, self._progress.agreeing = FROM_THE_FIRST, 0

    def _wind_back(self, start: str) -> None:
        copy, writes = self._hidden, self._writes
        positions = self._redis.zrevrangebylex(copy.applied, "+", f"[{start}", 0, CHUNK)
        names = [name_at(position) for position in positions]
        texts = self._redis.hmget(copy.entries, names)
        entries = [_decode_entry(text) for text in texts]
        players = (step.player for entry in entries for step in entry.steps)
        ladder, loaded = self._load(players, (entry.counted_as for entry in entries))
        for entry in entries:
            ladder.undo(entry)
        self._save(ladder, loaded)
        writes.hdel(copy.entries, *names).zrem(copy.applied, *positions).zrem(copy.rated, *positions)
        if lines := _history_lines(entries):
            writes.zrem(copy.history, *lines)
        shown = self._redis.hmget(self._shown.entries, names)
        self._progress.agreeing -= sum(ours == theirs for ours, theirs in zip(texts, shown, strict=True))

    def _play_forward(self, start: str) -> None:
        copy, writes = self._hidden, self._writes
        positions = self._redis.zrangebylex(
            rating_keys.RESULT_ORDER + self._game, f"[{start}", "+", 0, CHUNK + 1
        )
        self._progress.hidden_stale_from = positions.pop() if len(positions) > CHUNK else None
        if not positions:
            return
        names = [name_at(position) for position in positions]
        results = [
            _decode_result(text) for text in self._redis.hmget(rating_keys.RESULTS + self._game, names)
        ]
        players = (player for result in results for player in result.players)
        ladder, loaded = self._load(players, (name for result in results for name in counters_of(result)))
        entries = [ladder.apply(result) for result in results]
        self._save(ladder, loaded)
        texts = [_encode(entry).decode() for entry in entries]
        writes.hset(copy.entries, mapping=dict(zip(names, texts, strict=True)))
        self._add(copy.applied, positions)
        self._add(copy.rated, [entry.position for entry in entries if entry.steps])
        self._add(copy.history, _history_lines(entries))

        shown = self._redis.hmget(self._shown.entries, names)
        self._progress.agreeing += sum(ours == theirs for ours, theirs in zip(texts, shown, strict=True))
        newcomers = (entry for entry, theirs in zip(entries, shown, strict=True) if theirs is None)
        feed.hold_news(self._work, self._game, [entry.position for entry in newcomers if entry.steps])

    def _swap(self) -> None:
        progress = self._progress
        revised = progress.agreeing < self._redis.zcard(self._shown.applied)
        progress.swaps += 1
        progress.shown_stale_from, progress.hidden_stale_from = None, progress.shown_stale_from
        feed.release_news(self._work, self._game, revised=revised)

    def _load(self, players: Iterable[str], counters: Iterable[str]) -> tuple[Ladder, dict[str, Standing]]:
        """The part of the hidden copy that some games touch, and its standings once more."""
        ladder, store = Ladder(), self._work.store
        pubkeys, names = list(set(players)), list(set(counters))
        for pubkey, text in zip(pubkeys, fields(store, self._hidden.standings, pubkeys), strict=True):
            if text:
                ladder.standings[pubkey] = _decode_standing(text)
        for name, count in zip(names, fields(store, self._hidden.counts, names), strict=True):
            ladder.counts[name] = int(count or 0)
        return ladder, dict(ladder.standings)

    def _save(self, ladder: Ladder, loaded: dict[str, Standing]) -> None:
        copy = self._hidden
        if loaded:
            self._writes.zrem(copy.table, *(table_place(*pair) for pair in loaded.items()))
        self._add(copy.table, [table_place(*pair) for pair in ladder.standings.items() if pair[1].games])
        self._set(
            copy.standings, {key: each.games and _encode(each) for key, each in ladder.standings.items()}
        )
        self._set(copy.counts, dict(ladder.counts))

    def _add(self, key: str, members: list[str]) -> None:
        if members:
            self._writes.zadd(key, dict.fromkeys(members, 0))

    def _set(self, key: str, values: dict[str, bytes | int]) -> None:
        """Write a hash's fields. A 0 deletes one."""
        if kept := {name: value for name, value in values.items() if value}:
            self._writes.hset(key, mapping=kept)
        if gone := values.keys() - kept.keys():
            self._writes.hdel(key, *gone)


def _history_lines(entries: list[Entry]) -> list[str]:
    return [f"{step.player} {entry.position}" for entry in entries for step in entry.steps]
