"""Bringing a ladder level with the results, a chunk of games at a time.

A rating depends on every earlier game, so a late result means that the games after it are rated again.
That *replay* can take many steps, and readers must not see it half done. So each ladder has two copies:
readers get the shown one, and only the working one is written. Each copy records the position from which
it is *stale*, that is, from which it no longer follows the results.

Say that both copies hold the games A and C, and then B arrives, which ended between them:

    step            shown    working  stale from (shown, working)
    B is collected  A C      A C      B, B
    wind back       A C      A        B, B
    play forward    A C      A B C    B, -
    swap            A B C    A C      -, B
    wind back       A B C    A        -, B
    play forward    A B C    A B C    -, -

A result that is the latest winds nothing back, so it costs the same however long the history.

These hold between any two steps:
- Before its stale position, a copy has exactly the results, rated in order.
- The shown copy is a whole ladder of the results as they were when it was swapped in.
- `agreeing` counts the entries that are the same in both. If at a swap it is less than the size of the
  shown copy, numbers that readers have seen are changing (C's, above), and the feed owes them a notice.
"""

import logging

from engine.games import GAMES
from engine.ratings.ladder import Entry, Ladder
from engine.ratings.results import Result, game_ref_of
from engine.ratings.standing import Standing
from workers.ratings import feed
from workers.store.ratings.ladder_copy import WorkingCopy, shown_copy
from workers.store.ratings.stored_results import StoredResults
from workers.store.ratings.transaction import FROM_SCRATCH, FROM_THE_FIRST, Transaction, likeliest

CHUNK = 500
"""Games wound back or played forward in one step."""

log = logging.getLogger(__name__)


class Leveller:
    def __init__(self, transaction: Transaction, game_type: str, now: float) -> None:
        self._transaction, self._game_type, self._now = transaction, game_type, now
        self._rules = GAMES[game_type].RATING.RULES
        self._state = transaction.state.ladder(game_type)
        self._results = StoredResults(transaction.store, game_type)
        self._shown, self._working = shown_copy(transaction, game_type), WorkingCopy(transaction, game_type)

    def step(self) -> None:
        assert not self._state.is_level
        start = self._state.working_stale_from
        if start is None:
            self._swap()
            return
        to_undo = self._working.count_from(start)
        if start == FROM_SCRATCH or to_undo > max(CHUNK, self._working.size() / 2):
            self._clear()  # Starting again is less work than undoing most of it.
        elif to_undo:
            self._wind_back(start)
        else:
            self._play_forward(start)

    def _clear(self) -> None:
        self._working.clear()
        self._state.working_stale_from = FROM_THE_FIRST
        self._state.agreeing = 0

    def _wind_back(self, start: str) -> None:
        entries = self._working.last_entries(start, CHUNK)
        assert entries, "each position has its entry"
        players = {step.player for entry in entries for step in entry.steps}
        ladder, standings_before = self._load(players, {entry.counted_as for entry in entries})
        for entry in entries:
            ladder.undo(entry)
        self._save(ladder, standings_before)
        self._working.remove(entries)
        self._state.agreeing -= self._shown.compare(entries).same

    def _play_forward(self, start: str) -> None:
        results = self._results.starting_at(start, CHUNK + 1)
        self._state.working_stale_from = results.pop().position if len(results) > CHUNK else None
        players = {player for result in results for player in result.players}
        counters = {counter for result in results for counter in self._rules.counters_of(result)}
        ladder, standings_before = self._load(players, counters)
        entries = [self._apply(ladder, result) for result in results]
        self._save(ladder, standings_before)

        comparison = self._shown.compare(entries)
        revision_times = self._shown.revision_times([entry.name for entry in entries])
        for entry in comparison.changed:  # Always later than before, or a feed reader would not notice.
            before = revision_times.get(entry.name, entry.ended_at)
            revision_times[entry.name] = max(int(self._now), before + 1)
        self._working.add(entries, revision_times)
        self._state.agreeing += comparison.same
        feed.hold_news(self._transaction, self._game_type, comparison.missing)

    def _apply(self, ladder: Ladder, result: Result) -> Entry:
        try:
            return ladder.apply(result)
        except Exception:  # The game stays unrated, and the games after it are not held up.
            log.exception(
                "a result cannot be rated", extra={"game": game_ref_of(self._game_type, result.name)}
            )
            return Entry(result.position, "", [])

    def _swap(self) -> None:
        state, size = self._state, self._working.size()
        assert size == self._results.count(), "only a copy that has every result is shown"
        assert 0 <= state.agreeing <= size, "only entries that exist can agree"
        if state.agreeing < self._shown.size():
            state.owes_notice = True
            state.cause = likeliest(state.cause, state.suspect)
        state.suspect = None
        state.swaps += 1
        state.working_stale_from = state.shown_stale_from
        state.shown_stale_from = None
        feed.release_news(self._transaction, self._game_type)

    def _load(self, players: set[str], counters: set[str]) -> tuple[Ladder, dict[str, Standing]]:
        """The part of the working copy that some games touch, and its standings as they were loaded."""
        standings = self._working.standings(list(players))
        ladder = Ladder(self._rules)
        ladder.standings.update(standings)
        ladder.counts.update(self._working.counts(list(counters)))
        return ladder, standings

    def _save(self, ladder: Ladder, standings_before: dict[str, Standing]) -> None:
        self._working.replace_standings(standings_before, ladder.standings)
        self._working.set_counts(ladder.counts)
