"""A ladder, from results in their order.

A game reads and changes only the standings of its own *holders*, who are its players and its group. So
`rate` needs no others, which is how the service rates a game without loading the history.
"""

from collections import defaultdict
from collections.abc import Container, Iterable
from typing import Any

from msgspec import Struct

from engine.ratings import proven
from engine.ratings.results import HostedName, Position, Result
from engine.ratings.rules import LadderRules, Verdict, first_opener
from engine.ratings.standing import MIN_OPPONENTS, Rating, Standing, row, sort_text

_NEWCOMER = Standing()


class Step(Struct, frozen=True, array_like=True, gc=False):
    """What one game did to one player."""

    player: str
    score: float
    change: int
    before: int
    """Its rating before the game."""

    @property
    def rating(self) -> int:
        return self.before + self.change


class Entry(Struct, frozen=True, gc=False):
    """A rated game."""

    position: str
    steps: list[Step]

    @property
    def ended_at(self) -> int:
        return Position.parse(self.position).time

    @property
    def name(self) -> str:
        return Position.parse(self.position).name

    def step_of(self, player: str) -> Step:
        return next(step for step in self.steps if step.player == player)

    def opposing(self, own: Step) -> list[Step]:
        """Those with the opposite score. In a draw that is all the others, as is right for two players."""
        return [step for step in self.steps if step is not own and step.score == 1 - own.score]


def rate(rules: LadderRules[Any], result: Result, standings: dict[str, Standing]) -> list[Step]:
    """Rate a game after those in `standings`, and add it to them. A repeat has no steps."""
    first, second = ([standings.get(player, _NEWCOMER) for player in side] for side in result.sides)
    earlier = standings.get(result.group, _NEWCOMER)
    changes = rules.score(result, (first, second), earlier)
    if changes is None:
        return []
    assert all(isinstance(change, int) for change in changes), "ratings are whole numbers"
    steps = []
    for side, score in enumerate((result.score, 1 - result.score)):
        for player in result.sides[side]:
            change = min(changes[side], 0) if player in result.cannot_gain else changes[side]
            before = standings.get(player, _NEWCOMER)
            standings[player] = before.after(change, score)
            steps.append(Step(player, score, change, before.rating))
    if result.group:
        standings[result.group] = earlier.after(0, result.score)
    return steps


def ranking_of(
    rules: LadderRules[Verdict],
    verdicts: Iterable[Verdict],
    hidden: Container[str] = (),
    anchors: proven.Anchors | None = None,
) -> list[Rating]:
    """The whole ladder, from one verdict for each game of a game type. Hidden keys have no row."""
    standings: dict[str, Standing] = {}
    rated = [result for result in results_of(rules, verdicts) if rate(rules, result, standings)]
    met: defaultdict[str, set[str]] = defaultdict(set)
    for result in rated:
        for side, others in result.sides, result.sides[::-1]:
            for player in side:
                met[player].update(others)
    has_met_enough = {player: len(met[player]) >= MIN_OPPONENTS for player in met if player not in hidden}
    by_elo = sorted(has_met_enough, key=lambda key: (sort_text(standings[key], has_met_enough[key]), key))
    rows = {
        key: row(key, standings[key], standings[key].is_provisional(has_met_enough[key])) for key in by_elo
    }
    for rank, each in enumerate(rows.values(), 1):
        each.rank = None if each.provisional else rank
    if anchors and rules.has_anchors:
        placed = proven.place(anchors, proven.records_of(anchors, rated))
        texts = proven.sort_texts(placed)
        for rank, pubkey in enumerate(sorted(rows.keys() & placed, key=texts.__getitem__), 1):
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
