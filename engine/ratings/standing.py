"""Where one player stands on a ladder, and its row in the ranking (F5)."""

from typing import Annotated

from msgspec import Struct

from engine.jsontext import means
from engine.ratings import elo

MIN_GAMES, MIN_OPPONENTS = 5, 3


class Standing(Struct, frozen=True, array_like=True, gc=False):
    rating: int = elo.START
    wins: int = 0
    draws: int = 0
    losses: int = 0

    @property
    def games(self) -> int:
        return self.wins + self.draws + self.losses

    def after(self, change: int, score: float) -> "Standing":
        wins, draws, losses = (
            self.wins + (score == 1),
            self.draws + (score == 0.5),
            self.losses + (score == 0),
        )
        return Standing(self.rating + change, wins, draws, losses)

    def is_provisional(self, has_met_enough: bool) -> bool:
        """It has met enough once it has had `MIN_OPPONENTS` different opponents."""
        return self.games < MIN_GAMES or not has_met_enough


class Rating(Struct, kw_only=True):
    """A player's row on a ladder. A provisional player has no rank."""

    pubkey: Annotated[str, means("The player's key, in hex.")]
    rating: Annotated[int, means("Its Elo rating.")]
    games: Annotated[int, means("How many rated games it has played.")]
    provisional: Annotated[
        bool, means("It has had fewer than 5 rated games, or fewer than 3 opponents (F5).")
    ]
    rank: Annotated[
        int | None, means("Its place on the ladder, from 1. Null if it is provisional or hidden.")
    ]
    wins: Annotated[int, means("The rated games that it won.")]
    draws: Annotated[int, means("The rated games that it drew.")]
    losses: Annotated[int, means("The rated games that it lost.")]
    proven: Annotated[
        int | None, means("Its proven rating (F6), which throwaway keys cannot raise. Null if it has none.")
    ] = None
    proven_rank: Annotated[
        int | None, means("Its place by proven rating, from 1. Null if it has none, or is hidden.")
    ] = None


def sort_text(standing: Standing, has_met_enough: bool) -> str:
    """Sorts ranked players before provisional ones, and then by rating and games. The pubkey breaks a tie."""
    # Taken from large numbers, so that the highest comes first and all have as many digits.
    by_rating = 5 * 10**10 - standing.rating
    by_games = 2 * 10**10 - standing.games
    return f"{standing.is_provisional(has_met_enough):d}{by_rating} {by_games}"


def row(pubkey: str, standing: Standing, is_provisional: bool) -> Rating:
    """It has no ranks yet."""
    return Rating(
        pubkey=pubkey,
        rating=standing.rating,
        games=standing.games,
        provisional=is_provisional,
        rank=None,
        wins=standing.wins,
        draws=standing.draws,
        losses=standing.losses,
    )
