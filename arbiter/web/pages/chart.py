"""Coordinates for the chart of a player's rating, which its template draws as SVG."""

from typing import NamedTuple

from arbiter.web.api.ratings import RatedGame

_GRID_STEPS = (10, 25, 50, 100, 250, 500, 1000)
_MOST_GRID_LINES = 5


class Spot(NamedTuple):
    x: float
    y: float


class Chart(NamedTuple):
    """In percent of the chart's width and height, from its top left."""

    line: list[Spot]
    """The rating before the first game, and after each."""
    grid: dict[int, float]
    """Rating to height."""
    points: list[tuple[Spot, RatedGame]]
    """Where each game took the line."""


def rating_chart(games: list[RatedGame]) -> Chart:
    """From rated games, the earliest first."""
    ratings = [games[0].rating - games[0].change, *(game.rating for game in games)]
    low, high = min(ratings), max(ratings)
    step = next((step for step in _GRID_STEPS if high - low <= step * (_MOST_GRID_LINES - 2)), high - low)
    bottom, top = low // step * step, (high // step + 1) * step

    def height(rating: int) -> float:
        return round(100 * (top - rating) / (top - bottom), 2)

    line = [Spot(round(100 * place / len(games), 2), height(rating)) for place, rating in enumerate(ratings)]
    grid = {rating: height(rating) for rating in range(bottom, top + 1, step)}
    return Chart(line, grid, list(zip(line[1:], games, strict=True)))
