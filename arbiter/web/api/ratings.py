"""The ladders, a player's record, and what one game did to the ratings."""

from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict

from arbiter.web.context import HttpError, RequestContext, hex_in_path
from arbiter.web.list_pages import ListPage, ListQuery, cursor_at
from arbiter.web.people import People, Person
from arbiter.web.routes import Routes
from engine.games import GAMES
from engine.ratings.ladder import Entry
from engine.ratings.results import game_ref_of
from engine.ratings.standing import Rating
from workers.ratings import ladders
from workers.store import verdicts

routes = Routes("ratings")

if TYPE_CHECKING:
    GameTypeName = str
    GameTypeNameOrEmpty = str
else:  # So that requests are checked against the names, and the API's schema lists them.
    GameTypeName = Literal[tuple(GAMES)]
    GameTypeNameOrEmpty = Literal["", GameTypeName]

Pubkey = Annotated[str, Meta(description="The player's key: hex or npub.")]


class OneLadder(ListQuery, kw_only=True):
    game: GameTypeName


class OnePlayer(Struct):
    pubkey: Pubkey


class OneHistory(OneLadder, kw_only=True):
    pubkey: Pubkey


class Row(Rating):
    """A player's row on a ladder. A provisional player has no rank."""

    npub: str
    name: str | None
    url: str


class Change(Person, kw_only=True):
    """What a game did to one player's rating. `score` is 1 for a win, 0.5 for a draw and 0 for a loss."""

    score: float
    before: int
    change: int
    rating: int


class RatedGame(Struct):
    """A game in a player's history, with the player's rating after it."""

    id: str
    url: str
    time: int
    score: float
    change: int
    rating: int
    opponents: list[Person]


class GameRating(Struct):
    """What a game did to the ratings, or why it did nothing."""

    rated: bool
    why_not: str | None
    changes: list[Change]


class PlayerRecord(Person, kw_only=True):
    """A key's record. A host with a failed game is flagged."""

    ratings: dict[str, Rating | None]
    matches: int
    disputes: int
    werewolf_games: int
    failed_games_hosted: int


@routes.get("/api/v1/ratings/{game}")
def get_ladder(context: RequestContext, asked: OneLadder) -> ListPage[Row]:
    """A ladder: the ranked players, and then the provisional ones."""
    ranking = ladders.ranking(context.store, asked.game, asked.limit, asked.after)
    people = People(context, (row.pubkey for row in ranking.rows))
    rows = [Row(**asdict(row) | asdict(people[row.pubkey])) for row in ranking.rows]
    return ListPage(rows, cursor_at(ranking.next))


@routes.get("/api/v1/players/{pubkey}")
def get_player(context: RequestContext, asked: OnePlayer) -> PlayerRecord:
    """A player's name, ratings and numbers of games."""
    player = record_of(context, hex_in_path(asked.pubkey))
    if not has_played(player):
        raise HttpError(404, "no game of this key has reached this arbiter")
    return player


@routes.get("/api/v1/players/{pubkey}/history/{game}")
def get_history(context: RequestContext, asked: OneHistory) -> ListPage[RatedGame]:
    """A player's rated games, the latest first."""
    pubkey = hex_in_path(asked.pubkey)
    history = ladders.history(context.store, asked.game, pubkey, asked.limit, asked.after)
    people = People(context, (step.player for entry in history.entries for step in entry.steps))
    games = []
    for entry in history.entries:
        own, key = entry.step_of(pubkey), game_ref_of(asked.game, entry.name)
        games.append(
            RatedGame(
                id=key.rpartition("/")[2],
                url=context.game_url(key),
                time=entry.ended_at,
                score=own.score,
                change=own.change,
                rating=own.rating,
                opponents=[people[step.player] for step in entry.opposing(own)],
            )
        )
    return ListPage(games, cursor_at(history.next))


def rating_of(context: RequestContext, game_ref: str, verdict: object) -> GameRating:
    effect = ladders.effect_of(context.store, game_ref, verdict)
    if isinstance(effect, str):
        return GameRating(False, effect, [])
    return GameRating(True, None, changes_in(effect, People(context)))


def changes_in(entry: Entry, people: People) -> list[Change]:
    return [
        Change(
            **asdict(people[step.player]),
            score=step.score,
            before=step.before.rating,
            change=step.change,
            rating=step.rating,
        )
        for step in entry.steps
    ]


def record_of(context: RequestContext, pubkey: str) -> PlayerRecord:
    store = context.store
    return PlayerRecord(
        **asdict(People(context)[pubkey]),
        ratings={game: next(iter(ladders.ratings(store, game, [pubkey])), None) for game in GAMES},
        matches=verdicts.list_size(store, f"matches/player/{pubkey}"),
        disputes=verdicts.list_size(store, f"disputes/player/{pubkey}"),
        werewolf_games=verdicts.list_size(store, f"werewolf/player/{pubkey}"),
        failed_games_hosted=verdicts.list_size(store, f"werewolf-host/{pubkey}/status/failed"),
    )


def has_played(player: PlayerRecord) -> bool:
    rated = any(player.ratings.values())
    return rated or bool(player.matches or player.werewolf_games or player.failed_games_hosted)
