"""The two copies of each ladder. Only the working one has methods that write.

`workers.ratings.levelling` explains how the two take turns.
"""

import hashlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple, TypeVar

import msgspec

from engine.ratings.ladder import Entry
from engine.ratings.results import Position
from engine.ratings.standing import Rating, Standing, row, sort_text
from workers.store.connection import Store
from workers.store.ratings import rating_keys
from workers.store.ratings.transaction import (
    Transaction,
    read_fields,
    read_latest,
    read_players_latest,
    read_state,
)

Answer = TypeVar("Answer")

_encode = msgspec.json.Encoder().encode
_decode_entry = msgspec.json.Decoder(Entry).decode
_decode_standing = msgspec.json.Decoder(Standing).decode


class Parts(NamedTuple):
    """The Redis keys of one copy. Its sorted sets are in lexical order."""

    standings: str
    """Hash: pubkey to `Standing`."""
    ranking: str
    """Sorted set: each player's `sort_text`."""
    counts: str
    """Hash: the game type's counters."""
    entries: str
    """Hash: a game's name to its `Entry`."""
    applied: str
    """Sorted set: the entries' positions."""
    rated: str
    """Sorted set: the same, without the entries that moved nobody."""
    history: str
    """Sorted set: `<pubkey> <position>`."""
    meetings: str
    """Hash: a digest of two pubkeys to the number of rated games in which they were opponents."""
    opponents: str
    """Hash: pubkey to the number of different opponents."""
    revised: str
    """Hash: a game's name to when its numbers last changed, if they ever have."""


_SUFFIXES = Parts(*("table" if part == "ranking" else part for part in Parts._fields))


class RankingPage(NamedTuple):
    rows: list[Rating]
    next: str | None
    """Give it as `after` for the next page."""


class HistoryPage(NamedTuple):
    entries: list[Entry]
    next: str | None


class Comparison(NamedTuple):
    same: int
    """How many of some entries a copy has, with the same numbers."""
    missing: list[Entry]
    """Those whose game it does not have at all."""
    changed: list[Entry]


class LadderCopy:
    def __init__(self, store: Store, game_type: str, number: int) -> None:
        self._store, self.number = store, number
        self.parts = Parts(*(f"{rating_keys.LADDER}{game_type}:{number % 2}:{part}" for part in _SUFFIXES))

    def size(self) -> int:
        return int(self._store._redis.zcard(self.parts.applied))

    def count_from(self, position: str) -> int:
        return int(self._store._redis.zlexcount(self.parts.applied, f"[{position}", "+"))

    def position_before_last(self, games: int) -> str | None:
        """The position that has this many games after it, if the ladder is that long."""
        found = self._store._redis.zrevrangebylex(self.parts.applied, "+", "-", games, 1)
        return str(found[0]) if found else None

    def entries(self, names: list[str]) -> list[Entry]:
        return [_decode_entry(text) for text in read_fields(self._store, self.parts.entries, names).values()]

    def last_entries(self, start: str, limit: int) -> list[Entry]:
        """The latest first, and none before `start`."""
        return self._entries_at(
            self._store._redis.zrevrangebylex(self.parts.applied, "+", f"[{start}", 0, limit)
        )

    def last_rated(self, limit: int, before: str | None) -> list[Entry]:
        return self._entries_at(read_latest(self._store, self.parts.rated, limit, before))

    def compare(self, entries: list[Entry]) -> Comparison:
        # As text, so that a rebuild never has to understand a damaged copy.
        ours = read_fields(self._store, self.parts.entries, [entry.name for entry in entries])
        missing = [entry for entry in entries if entry.name not in ours]
        changed = [
            each for each in entries if each.name in ours and ours[each.name] != _encode(each).decode()
        ]
        return Comparison(len(entries) - len(missing) - len(changed), missing, changed)

    def names_held(self, names: list[str]) -> set[str]:
        return set(read_fields(self._store, self.parts.entries, names))

    def revision_times(self, names: list[str]) -> dict[str, int]:
        return self._numbers(self.parts.revised, names)

    def opponent_counts(self, pubkeys: list[str]) -> dict[str, int]:
        return self._numbers(self.parts.opponents, pubkeys)

    def last_positions(self, pubkeys: list[str]) -> dict[str, str]:
        """Of each player's latest rated game, if it has one."""
        reads = self._store._redis.pipeline(transaction=False)
        for pubkey in pubkeys:
            reads.zrevrangebylex(self.parts.history, f"({pubkey} ~", f"({pubkey} ", 0, 1)
        return dict(line.split(" ", 1) for lines in reads.execute() for line in lines)

    def standings(self, pubkeys: list[str]) -> dict[str, Standing]:
        texts = read_fields(self._store, self.parts.standings, pubkeys)
        return {pubkey: _decode_standing(text) for pubkey, text in texts.items()}

    def counts(self, counters: list[str]) -> dict[str, int]:
        return self._numbers(self.parts.counts, counters)

    def ranking(self, limit: int, after: str | None, hidden_pubkeys: Collection[str]) -> RankingPage:
        left_out = self._sort_texts(hidden_pubkeys)
        skipped = self._store._redis.zlexcount(self.parts.ranking, "-", f"[{after}") if after else 0
        found = self._store._redis.zrange(self.parts.ranking, skipped, skipped + limit + len(left_out))
        first_place = skipped - bisect_left(left_out, found[0]) if found else 0
        sort_texts = [text for text in found if text.rpartition(" ")[2] not in hidden_pubkeys]
        standings = self.standings([text.rpartition(" ")[2] for text in sort_texts[:limit]])
        rows = [row(pubkey, standings[pubkey], ahead) for ahead, pubkey in enumerate(standings, first_place)]
        return RankingPage(rows, sort_texts[limit - 1] if len(sort_texts) > limit else None)

    def rows(self, pubkeys: list[str], hidden_pubkeys: Collection[str]) -> list[Rating]:
        """Of those who have a rated game."""
        standings, left_out = self.standings(pubkeys), self._sort_texts(hidden_pubkeys)
        counting = self._store._redis.pipeline(transaction=False)
        for pubkey, standing in standings.items():
            counting.zlexcount(self.parts.ranking, "-", f"({sort_text(pubkey, standing)}")
        rows = []
        for (pubkey, standing), ahead in zip(standings.items(), counting.execute(), strict=True):
            shown_ahead = ahead - bisect_left(left_out, sort_text(pubkey, standing))
            rows.append(row(pubkey, standing, None if pubkey in hidden_pubkeys else shown_ahead))
        return rows

    def history(self, pubkey: str, limit: int, after: str | None) -> HistoryPage:
        positions = read_players_latest(self._store, self.parts.history, pubkey, limit + 1, after)
        next_page = positions[limit - 1] if len(positions) > limit else None
        return HistoryPage(self._entries_at(positions[:limit]), next_page)

    def _sort_texts(self, pubkeys: Iterable[str]) -> list[str]:
        return sorted(sort_text(pubkey, each) for pubkey, each in self.standings(list(pubkeys)).items())

    def _numbers(self, redis_key: str, fields: list[str]) -> dict[str, int]:
        return {field: int(text) for field, text in read_fields(self._store, redis_key, fields).items()}

    def _entries_at(self, positions: list[str]) -> list[Entry]:
        return self.entries([Position.parse(position).name for position in positions])


class WorkingCopy(LadderCopy):
    def __init__(self, transaction: Transaction, game_type: str) -> None:
        super().__init__(transaction.store, game_type, transaction.state.ladder(game_type).swaps + 1)
        self._transaction = transaction

    def clear(self) -> None:
        self._transaction.pipeline.unlink(*self.parts)

    def add(self, entries: list[Entry], revision_times: Mapping[str, int]) -> None:
        write = self._transaction
        write.update_hash(self.parts.entries, {entry.name: _encode(entry) for entry in entries})
        write.update_order(self.parts.applied, add=(entry.position for entry in entries))
        write.update_order(self.parts.rated, add=(entry.position for entry in entries if entry.steps))
        write.update_order(self.parts.history, add=_history_lines(entries))
        write.update_hash(self.parts.revised, revision_times)
        self._count_meetings(entries, 1)

    def remove(self, entries: list[Entry]) -> None:
        write, positions = self._transaction, [entry.position for entry in entries]
        write.update_hash(self.parts.entries, {entry.name: None for entry in entries})
        write.update_order(self.parts.applied, remove=positions)
        write.update_order(self.parts.rated, remove=positions)
        write.update_order(self.parts.history, remove=_history_lines(entries))
        write.update_hash(self.parts.revised, {entry.name: None for entry in entries})
        self._count_meetings(entries, -1)

    def _count_meetings(self, entries: list[Entry], sign: int) -> None:
        """Two players become opponents with their first game, and cease to be if it is wound back."""
        games = Counter(pair for entry in entries for pair in _pairs(entry))
        digests = {pair: hashlib.sha256("".join(pair).encode()).hexdigest()[:24] for pair in games}
        meetings = Counter(self._numbers(self.parts.meetings, list(digests.values())))
        opponents = Counter(self.opponent_counts(list({player for pair in games for player in pair})))
        for pair, digest in digests.items():
            had_met = meetings[digest] > 0
            meetings[digest] += sign * games[pair]
            for player in pair:
                opponents[player] += (meetings[digest] > 0) - had_met
        self._set_numbers(self.parts.meetings, meetings)
        self._set_numbers(self.parts.opponents, opponents)

    def replace_standings(self, old: dict[str, Standing], new: dict[str, Standing]) -> None:
        """A player who is left with no games leaves the ladder."""
        self._transaction.update_order(
            self.parts.ranking,
            remove=(sort_text(pubkey, standing) for pubkey, standing in old.items()),
            add=(sort_text(pubkey, standing) for pubkey, standing in new.items() if standing.games),
        )
        texts = {pubkey: _encode(standing) if standing.games else None for pubkey, standing in new.items()}
        self._transaction.update_hash(self.parts.standings, texts)

    def set_counts(self, counts: dict[str, int]) -> None:
        self._set_numbers(self.parts.counts, counts)

    def _set_numbers(self, redis_key: str, numbers: Mapping[str, int]) -> None:
        self._transaction.update_hash(redis_key, {field: number or None for field, number in numbers.items()})


def shown_copy(transaction: Transaction, game_type: str) -> LadderCopy:
    return LadderCopy(transaction.store, game_type, transaction.state.ladder(game_type).swaps)


def read_shown(store: Store, game_type: str, read: Callable[[LadderCopy], Answer]) -> Answer:
    """Read the shown copy. If the copies swapped meanwhile, it may have been written to: read again."""
    swaps_before = read_state(store).ladder(game_type).swaps
    while True:
        answer = read(LadderCopy(store, game_type, swaps_before))
        swaps_after = read_state(store).ladder(game_type).swaps
        if swaps_after == swaps_before:
            return answer
        swaps_before = swaps_after


def _history_lines(entries: list[Entry]) -> Iterable[str]:
    return (f"{step.player} {entry.position}" for entry in entries for step in entry.steps)


def _pairs(entry: Entry) -> Iterable[tuple[str, str]]:
    """Each two opponents, once."""
    both_ways = ((own.player, other.player) for own in entry.steps for other in entry.opposing(own))
    return (pair for pair in both_ways if pair[0] < pair[1])
