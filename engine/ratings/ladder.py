"""A ladder: results go on in order, and can come off again in reverse.

A game reads and changes only its own players' standings and its own kind's counts. So a ladder that
holds just those can apply it, which is how the service rates a game without loading the history.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec import Struct

from engine.ratings import elo
from engine.ratings.results import Result

MIN_GAMES, MIN_OPPONENTS = 5, 3


class Standing(Struct, frozen=True, array_like=True, gc=False):
    rating: int = elo.START
    wins: int = 0
    draws: int = 0
    losses: int = 0
    met: list[str] | None = []
    """The opponents so far, or None once there have been enough."""

    @property
    def games(self) -> int:
        return self.wins + self.draws + self.losses

    @property
    def provisional(self) -> bool:
        """F5."""
        return self.games < MIN_GAMES or self.met is not None

    def after(self, change: int, score: float, opponents: list[str]) -> "Standing":
        met = None if self.met is None else sorted({*self.met, *opponents})
        return Standing(
            self.rating + change,
            self.wins + (score == 1),
            self.draws + (score == 0.5),
            self.losses + (score == 0),
            met if met and len(met) < MIN_OPPONENTS else None,
        )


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
        return int(self.position.partition(" ")[0])

    @property
    def name(self) -> str:
        return self.position.partition(" ")[2]

    def step_of(self, player: str) -> Step:
        return next(step for step in self.steps if step.player == player)

    def opposing(self, own: Step) -> list[Step]:
        """Only a match can be drawn, so the sides can be told apart by their scores."""
        return [step for step in self.steps if step is not own and step.score == 1 - own.score]


class Rating(Struct):
    """A player's row on a ladder. A provisional player has no rank."""

    pubkey: str
    rating: int
    games: int
    provisional: bool
    rank: int | None
    wins: int
    draws: int
    losses: int


class Ladder:
    def __init__(self, results: Iterable[Result] = ()) -> None:
        self.standings: dict[str, Standing] = {}
        self.counts: Counter[str] = Counter()
        for result in results:
            self.apply(result)

    def apply(self, result: Result) -> Entry:
        first, second = ([self.standings.get(player, _NEW) for player in side] for side in result.sides)
        counters = counters_of(result)
        if result.game == "werewolf":
            wolves, others = ([standing.rating for standing in side] for side in (first, second))
            wolf_wins, village_wins = (self.counts[counter] for counter in counters)
            changes = elo.table_changes(wolves, others, wolf_wins, village_wins, result.score == 1)
            counted_as = counters[result.score == 0]
        elif self.counts[counted_as := counters[0]]:
            return Entry(result.position, counted_as, [])  # F3
        else:
            [black], [white] = first, second
            changes = (
                elo.duel_change(black.rating, white.rating, black.games, result.score),
                elo.duel_change(white.rating, black.rating, white.games, 1 - result.score),
            )
        self.counts[counted_as] += 1
        return Entry(result.position, counted_as, list(self._move(result, changes)))

    def undo(self, entry: Entry) -> None:
        """Take off the latest game. A player who had no other is left with no games."""
        self.counts[entry.counted_as] -= bool(entry.steps)
        for step in entry.steps:
            self.standings[step.player] = step.before

    def table(self) -> list[Rating]:
        playing = (pair for pair in self.standings.items() if pair[1].games)
        ordered = sorted(playing, key=lambda pair: table_place(*pair))
        return [row(pubkey, standing, place) for place, (pubkey, standing) in enumerate(ordered)]

    def _move(self, result: Result, changes: tuple[int, int]) -> Iterator[Step]:
        for side, score in enumerate((result.score, 1 - result.score)):
            for player in result.sides[side]:
                change = min(changes[side], 0) if player in result.removed else changes[side]  # F4
                before = self.standings.get(player, _NEW)
                self.standings[player] = before.after(change, score, result.sides[1 - side])
                yield Step(player, score, change, before)


_NEW = Standing()


def counters_of(result: Result) -> list[str]:
    """The counts that a result reads."""
    return [result.kind] if result.game == "gomoku" else [f"{result.kind} wolves", f"{result.kind} village"]


def table_place(pubkey: str, standing: Standing) -> str:
    """Sorts ranked players before provisional ones, and then by rating, games and key."""
    return f"{standing.provisional:d}{5 * 10**10 - standing.rating} {2 * 10**10 - standing.games} {pubkey}"


def row(pubkey: str, standing: Standing, place: int) -> Rating:
    """`place` counts from 0."""
    rank = None if standing.provisional else place + 1
    record = standing.wins, standing.draws, standing.losses
    return Rating(pubkey, standing.rating, standing.games, standing.provisional, rank, *record)
