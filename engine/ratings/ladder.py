"""A ladder: results go on in order, and can come off again in reverse.

A game reads and changes only its own players' standings and its own counters. So a ladder that holds
just those can apply it, which is how the service rates a game without loading the history.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from typing import Any

from msgspec import Struct

from engine.ratings import proven
from engine.ratings.results import HostedName, Position, Result
from engine.ratings.rules import LadderRules, Verdict, first_opener
from engine.ratings.standing import Rating, Standing, row, sort_text

_NEWCOMER = Standing()


class Step(Struct, frozen=True, array_like=True, gc=False):
    """What one game did to one player."""

    player: str
    score: float
    change: int
    before: Standing

    @property
    def rating(self) -> int:
        return self.before.rating + self.change


class Entry(Struct, frozen=True, array_like=True, gc=False):
    """A game on the ladder, with all that it takes to undo it. A repeat has no steps."""

    position: str
    counted_as: str
    steps: list[Step]

    @property
    def ended_at(self) -> int:
        return Position.parse(self.position).time

    @property
    def name(self) -> str:
        return Position.parse(self.position).name

    @property
    def is_repeat(self) -> bool:
        """Any other entry without steps is a game on which the formula failed."""
        return bool(self.counted_as) and not self.steps

    def step_of(self, player: str) -> Step:
        return next(step for step in self.steps if step.player == player)

    def opposing(self, own: Step) -> list[Step]:
        """Those with the opposite score. In a draw that is all the others, as is right for two players."""
        return [step for step in self.steps if step is not own and step.score == 1 - own.score]


class Ladder:
    def __init__(self, rules: LadderRules[Any]) -> None:
        self._rules = rules
        self.standings: dict[str, Standing] = {}
        self.counts: Counter[str] = Counter()

    def apply(self, result: Result) -> Entry:
        """Put a game on, after all the others. If the formula raises, the ladder is unchanged."""
        first, second = ([self.standings.get(player, _NEWCOMER) for player in side] for side in result.sides)
        counts = {counter: self.counts[counter] for counter in self._rules.counters_of(result)}
        changes, counted_as = self._rules.score(result, (first, second), counts)
        assert not counted_as or counted_as in counts, "a formula raises only a counter that it named"
        if changes is None:
            assert counted_as, "a repeat is known by its counter"
            return Entry(result.position, counted_as, [])
        assert all(isinstance(change, int) for change in changes), "ratings are whole numbers"
        if counted_as:
            self.counts[counted_as] += 1
        return Entry(result.position, counted_as, list(self._move(result, changes)))

    def undo(self, entry: Entry) -> None:
        """Take off the latest game. A player who had no other is left with no games."""
        if entry.steps and entry.counted_as:
            self.counts[entry.counted_as] -= 1
        for step in reversed(entry.steps):
            assert self.standings[step.player].games == step.before.games + 1, "games come off in reverse"
            self.standings[step.player] = step.before

    def ranking(self, hidden: Container[str] = ()) -> list[Rating]:
        """Hidden keys have no row, and those below them move up."""
        pubkeys = [pubkey for pubkey, each in self.standings.items() if each.games and pubkey not in hidden]
        pubkeys.sort(key=lambda pubkey: sort_text(pubkey, self.standings[pubkey]))
        return [row(pubkey, self.standings[pubkey], ahead) for ahead, pubkey in enumerate(pubkeys)]

    def _move(self, result: Result, changes: tuple[int, int]) -> Iterator[Step]:
        for side, score in enumerate((result.score, 1 - result.score)):
            for player in result.sides[side]:
                change = min(changes[side], 0) if player in result.cannot_gain else changes[side]
                before = self.standings.get(player, _NEWCOMER)
                self.standings[player] = before.after(change, score, result.sides[1 - side])
                yield Step(player, score, change, before)


def ranking_of(
    rules: LadderRules[Verdict],
    verdicts: Iterable[Verdict],
    hidden: Container[str] = (),
    anchors: proven.Anchors | None = None,
) -> list[Rating]:
    """The whole ladder, from one verdict for each game of a game type."""
    ladder = Ladder(rules)
    rated = [result for result in results_of(rules, verdicts) if ladder.apply(result).steps]
    rows = {each.pubkey: each for each in ladder.ranking(hidden)}
    if anchors and rules.has_anchors:
        placed = proven.place(anchors, proven.records_of(anchors, rated))
        # The sort is stable, so of equal ratings the one placed first stays ahead.
        in_order = sorted((pubkey for pubkey in placed if pubkey in rows), key=lambda pubkey: -placed[pubkey])
        for rank, pubkey in enumerate(in_order, 1):
            rows[pubkey].proven, rows[pubkey].proven_rank = placed[pubkey], rank
    return list(rows.values())


def results_of(rules: LadderRules[Verdict], verdicts: Iterable[Verdict]) -> list[Result]:
    """The results to rate, in the order in which they apply."""
    results: list[Result] = []
    openings: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for verdict in verdicts:
        result = rules.result_of(verdict)
        if isinstance(result, Result):
            results.append(result)
        if rules.first_opener:
            name, seen = rules.first_opener.name_of(verdict), rules.first_opener.opening_of(verdict)
            if seen is not None:
                openings[name.id][name.host] = seen
    if rules.first_opener:
        firsts = {(game_id, first_opener(hosts)) for game_id, hosts in openings.items()}
        results = [result for result in results if HostedName.parse(result.name) in firsts]
    return sorted(results, key=lambda result: result.position)
