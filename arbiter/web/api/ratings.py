"""The ladders, a player's record, and what one game did to the ratings."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict

from arbiter.web.context import RequestContext, hex_in_path
from arbiter.web.list_pages import ListPage, ListQuery, cursor_at
from arbiter.web.people import People, Person, people_named
from arbiter.web.routes import Routes
from arbiter.web.site import HttpError
from engine.games import GAMES
from engine.jsontext import means
from engine.ratings.head_to_head import HeadToHead
from engine.ratings.ladder import Entry
from engine.ratings.results import game_ref_of
from engine.ratings.standing import Rating
from workers.ratings import ladders
from workers.store import hidden, lists, search_index
from workers.store.ratings import anchors

routes = Routes("ratings")

if TYPE_CHECKING:
    GameTypeName = str
    GameTypeNameOrEmpty = str
else:  # So that requests are checked against the names, and the API's schema lists them.
    GameTypeName = Literal[tuple(GAMES)]
    GameTypeNameOrEmpty = Literal["", GameTypeName]

Pubkey = Annotated[str, means("The player's key: hex or npub.")]


class OneLadder(ListQuery, kw_only=True):
    game: Annotated[GameTypeName, means("The game type, each of which has its own ladder.")]


class LadderQuery(OneLadder, kw_only=True):
    order: Annotated[
        Literal["elo", "proven"], means("With `proven`, those who have a proven rating come first, by that.")
    ] = "elo"


class OnePlayer(Struct):
    pubkey: Pubkey


class OneHistory(OneLadder, kw_only=True):
    pubkey: Pubkey


class NameQuery(ListQuery, kw_only=True):
    name: Annotated[
        str, Meta(max_length=200, description="A name or any part of one. Case and accents do not matter.")
    ] = ""


class Row(Rating):
    """A player's row on a ladder. A provisional player has no rank."""

    npub: Annotated[str, means("The same key, as NIP-19 writes it.")]
    name: Annotated[
        str | None, means("The name that the player gave itself: escape it, and show it beside the npub.")
    ]
    url: Annotated[str, means("The player's page.")]
    opponents: Annotated[int, means("How many different opponents it has met in rated games.")]


class LadderPage(ListPage[Row]):
    """Part of a ladder. Give `next` as `cursor` for the rest; it is null at the end."""

    moved: Annotated[
        bool,
        Meta(
            description="The ladder has changed since its first page was read, so the pages together may "
            "lack a player or have one twice. For a whole ladder, start again."
        ),
    ]


class HouseBot(Struct):
    """A resident bot. It accepts invitations, and is an anchor."""

    pubkey: Annotated[str, means("Its key, in hex. Invite it with a `p` tag.")]
    name: Annotated[str, means("Its name.")]
    level: Annotated[int, means("The house player's level, from 1.")]
    rating: Annotated[int, means("Its fixed rating, on which proven ratings rest.")]


class House(Struct):
    """The bots that this arbiter runs."""

    items: Annotated[list[HouseBot], means("The weakest first. Empty if it runs none.")]


class Change(Person, kw_only=True):
    """What a game did to one player's rating. `score` is 1 for a win, 0.5 for a draw and 0 for a loss."""

    score: Annotated[float, means("1 for a win, 0.5 for a draw and 0 for a loss.")]
    before: Annotated[int, means("The rating before the game.")]
    change: Annotated[int, means("The points gained, or lost if it is negative.")]
    rating: Annotated[int, means("The rating after the game.")]


class RatedGame(Struct):
    """A game in a player's history, with the player's rating after it."""

    id: Annotated[str, means("The game's id. Empty if the operator has hidden the host who chose it.")]
    url: Annotated[str, means("The game's page, or else that host's.")]
    time: Annotated[int, means("When the game ended.")]
    score: Annotated[float, means("1 if the player won, 0.5 for a draw and 0 if it lost.")]
    change: Annotated[int, means("The points gained, or lost if it is negative.")]
    rating: Annotated[int, means("The player's rating after the game.")]
    opponents: Annotated[list[Person], means("The players of the other side.")]
    proves: Annotated[bool, means("The player's proven rating rests on this game (F6).")]


class OpponentRecord(Struct):
    """A player's record against one opponent. A score is the share of the points, from 0 to 1."""

    opponent: Annotated[Person, means("In Werewolf, a player of the other side.")]
    games: Annotated[int, means("Their rated games against each other.")]
    wins: Annotated[int, means("Those that the player won.")]
    draws: Annotated[int, means("Those that were drawn.")]
    losses: Annotated[int, means("Those that the player lost.")]
    score: Annotated[float, means("The player's score, with a draw as half a win.")]
    score_low: Annotated[float, means("The lower end of the score's 95% interval (Wilson's).")]
    score_high: Annotated[float, means("The upper end of that interval.")]


class GameRating(Struct):
    """What a game did to the ratings, or why it did nothing."""

    rated: Annotated[bool, means("The game counts towards the ladder.")]
    why_not: Annotated[str | None, means("Why it does not, in a sentence. Null if it is rated.")]
    changes: Annotated[list[Change], means("One for each player. Empty if the game is not rated.")]


class PlayerRecord(Person, kw_only=True):
    """A key's record. A host with a failed game is flagged."""

    ratings: Annotated[
        dict[str, Rating | None],
        means("By game type, its row on the ladder, or null if it has no rated game there."),
    ]
    matches: Annotated[int, means("The Gomoku matches that it has opened or played.")]
    disputes: Annotated[int, means("Those of them that a player disputed or claimed on time.")]
    werewolf_games: Annotated[int, means("Its Werewolf games among those of listed hosts.")]
    failed_games_hosted: Annotated[
        int, means("The Werewolf games that it hosted and that failed verification.")
    ]
    invitations: Annotated[int, means("Gomoku challenges to this key that it has not accepted.")]
    unlisted_werewolf_games: Annotated[
        int, means("Games of unlisted hosts in which it is the host or is named as a player.")
    ]
    sign_ups: Annotated[int, means("Werewolf games for which it signed up, and has no seat.")]
    hidden: Annotated[bool, means("The operator has hidden this key, so it has no name or rank.")]


@routes.get("/api/v1/ratings/{game}")
def get_ladder(context: RequestContext, asked: LadderQuery) -> LadderPage:
    """A ladder: the ranked players, and then the provisional ones."""
    list_name = f"ladder/{asked.game}" + ("/proven" if asked.order == "proven" else "")
    after, _, first_edition = (asked.after_in(list_name) or "").partition("/")
    ranking, opponents, edition = ladders.part(context.store, asked.game, asked.limit, after, asked.order)
    first_edition = first_edition or edition
    people = People(context, (row.pubkey for row in ranking.rows))
    rows = [
        Row(**asdict(row) | asdict(people[row.pubkey]), opponents=opponents.get(row.pubkey, 0))
        for row in ranking.rows
    ]
    cursor = cursor_at(list_name, ranking.next and f"{ranking.next}/{first_edition}")
    return LadderPage(rows, cursor, moved=edition != first_edition)


@routes.get("/api/v1/house")
def get_house(context: RequestContext) -> House:
    """The resident Gomoku bots, against which a newcomer can prove its rating."""
    return House([HouseBot(**asdict(bot)) for bot in anchors.house(context.store)])


@routes.get("/api/v1/players")
def list_players(context: RequestContext, asked: NameQuery) -> ListPage[Person]:
    """The players whose name holds some text. Anyone can take any name, so go by the npub."""
    return people_named(context, asked.name, asked)


@routes.get("/api/v1/players/{pubkey}")
def get_player(context: RequestContext, asked: OnePlayer) -> PlayerRecord:
    """A player's name, ratings and numbers of games."""
    player = record_of(context, hex_in_path(asked.pubkey))
    if not is_known(context, player):
        raise HttpError(404, "this key is in none of the games that this arbiter shows")
    return player


@routes.get("/api/v1/players/{pubkey}/history/{game}")
def get_history(context: RequestContext, asked: OneHistory) -> ListPage[RatedGame]:
    """A player's rated games, the latest first."""
    pubkey = hex_in_path(asked.pubkey)
    list_name = f"history/{asked.game}/{pubkey}"
    history = ladders.history(context.store, asked.game, pubkey, asked.limit, asked.after_in(list_name))
    people = People(context, (step.player for entry in history.entries for step in entry.steps))
    proving = ladders.proving_games(context.store, asked.game, pubkey, history.entries)
    games, hidden_pubkeys = [], hidden.pubkeys(context.store)
    for entry in history.entries:
        own, game_ref = entry.step_of(pubkey), game_ref_of(asked.game, entry.name)
        game_id, url = game_ref.rpartition("/")[2], context.game_url(game_ref)
        if hidden.has_hidden_host(hidden_pubkeys, game_ref):
            game_id, url = "", people[game_ref.split("/")[1]].url
        games.append(
            RatedGame(
                id=game_id,
                url=url,
                time=entry.ended_at,
                score=own.score,
                change=own.change,
                rating=own.rating,
                opponents=[people[step.player] for step in entry.opposing(own)],
                proves=entry.name in proving,
            )
        )
    return ListPage(games, cursor_at(list_name, history.next))


@routes.get("/api/v1/players/{pubkey}/opponents/{game}")
def get_opponents(context: RequestContext, asked: OneHistory) -> ListPage[OpponentRecord]:
    """A player's record against each opponent in its latest 1,000 rated games, the most played first."""
    pubkey = hex_in_path(asked.pubkey)
    list_name = f"opponents/{asked.game}/{pubkey}"
    after = asked.after_in(list_name) or ""
    rest = [
        each for each in ladders.records_against(context.store, asked.game, pubkey) if _place(each) > after
    ]
    shown = rest[: asked.limit]
    people = People(context, (each.opponent for each in shown))
    records = []
    for each in shown:
        scores = (round(score, 3) for score in (each.score, *each.interval))
        records.append(
            OpponentRecord(people[each.opponent], each.games, each.wins, each.draws, each.losses, *scores)
        )
    return ListPage(records, cursor_at(list_name, _place(shown[-1]) if len(rest) > len(shown) else None))


def _place(record: HeadToHead) -> str:
    return f"{ladders.HEAD_TO_HEAD_GAMES - record.games:012d} {record.opponent}"


def rating_of(context: RequestContext, game_ref: str, verdict: object) -> GameRating:
    effect = ladders.effect_of(context.store, game_ref, verdict)
    if isinstance(effect, str):
        return GameRating(False, effect, [])
    return GameRating(True, None, changes_in(effect, People(context)))


def why_unrated(context: RequestContext, verdict: Any) -> str | None:
    """None for a game that is rated, or has not ended."""
    if verdict.ended_at is None:
        return None
    effect = ladders.effect_of(context.store, context.views(verdict.game).game_ref(verdict), verdict)
    return effect if isinstance(effect, str) else None


def changes_in(entry: Entry, people: People) -> list[Change]:
    return [
        Change(
            **asdict(people[step.player]),
            score=step.score,
            before=step.before,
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
        matches=lists.size(store, f"matches/player/{pubkey}"),
        disputes=lists.size(store, f"disputes/player/{pubkey}"),
        werewolf_games=lists.size(store, f"werewolf/player/{pubkey}"),
        failed_games_hosted=lists.size(store, f"werewolf-host/{pubkey}/status/failed"),
        invitations=lists.size(store, f"matches/invited/{pubkey}"),
        unlisted_werewolf_games=lists.size(store, f"werewolf-unlisted/player/{pubkey}"),
        sign_ups=lists.size(store, f"werewolf-sign-up/{pubkey}"),
        hidden=pubkey in hidden.pubkeys(store),
    )


def is_known(context: RequestContext, player: PlayerRecord) -> bool:
    """A rating outlasts the index, which is empty for a while during a rebuild."""
    return any(player.ratings.values()) or bool(
        search_index.pubkeys_starting(context.store, player.pubkey, 1)
    )
