"""Werewolf games in the API: their verdicts, evidence, ratings and list."""

from collections.abc import Iterator
from typing import Annotated, Literal

from aiohttp import web
from msgspec import Struct

from arbiter.web import bundles
from arbiter.web.api.ratings import GameRating, rating_of
from arbiter.web.bundles import DOWNLOADS
from arbiter.web.context import RequestContext, hex_in_path
from arbiter.web.list_pages import ONLY_STATUS, ListPage, PlayerQuery, verdict_page
from arbiter.web.parameters import bad_parameter
from arbiter.web.routes import Routes
from arbiter.web.site import HttpError, Site
from engine import jsontext
from engine.jsontext import means
from engine.werewolf import wording
from engine.werewolf.pipeline import werewolf_ref
from engine.werewolf.protocol import MAX_PLAYERS, is_game_id
from engine.werewolf.verdict import Status, Verdict
from workers.store import Store, lists, verdicts

routes = Routes("games")


class OneWerewolfGame(Struct):
    host: Annotated[str, means("The host's key: hex or npub.")]
    id: Annotated[str, means("The game id that the host chose.")]

    @property
    def game_ref(self) -> str:
        if not is_game_id(self.id):
            raise bad_parameter("id", self.id, "give a game id, of lower-case letters, digits and hyphens")
        return werewolf_ref(hex_in_path(self.host), self.id)

    def find(self, store: Store) -> verdicts.Stored:
        stored = verdicts.get(store, self.game_ref)
        if stored is None:
            raise HttpError(404, "no game by this host with this id has reached this arbiter")
        return stored


class WerewolfQuery(PlayerQuery, kw_only=True):
    status: Annotated[Literal["", Status], ONLY_STATUS] = ""

    def page(self, site: Site) -> ListPage[verdicts.Stored]:
        if self.player:  # A player's games are not listed by status.
            name = f"werewolf/player/{self.pubkey}"
            return verdict_page(site, name, self, lambda stored: self.status in ("", stored.status))
        return verdict_page(site, f"werewolf/status/{self.status}" if self.status else "werewolf", self)


class ListedGame(Verdict, kw_only=True):
    """A Werewolf verdict, and whether any game of its host has failed."""

    url: Annotated[str, means("The game's page.")] = ""
    host_flagged: Annotated[bool, means("Some game of this host has failed verification.")] = False
    overdue: Annotated[
        str | None, means("What the host has left undone, if its next announcement is over 3 minutes late.")
    ] = None

    seats_left: Annotated[int | None, means("How many more can join. Null unless sign-up is open.")] = None

    @property
    def short_keys(self) -> dict[str, str]:
        """The keys that the verdict's sentences may name, by the digits that they are named with."""
        return {wording.short(pubkey): pubkey for pubkey in [self.host, *self.players]}


@routes.get("/api/v1/werewolf")
def list_werewolf_games(context: RequestContext, asked: WerewolfQuery) -> ListPage[ListedGame]:
    """Listed hosts' Werewolf games, the most recently opened first."""
    page = asked.page(context)
    games = [listed_game(context, stored) for stored in page.items]
    for game in games:
        game.url = context.game_url(werewolf_ref(game.host, game.id))
    return ListPage(games, page.next)


@routes.get("/api/v1/werewolf/{host}/{id}", answer=Verdict, exact=True)
def get_werewolf_game(context: RequestContext, asked: OneWerewolfGame) -> str:
    """A Werewolf game's verdict, listed or not."""
    return asked.find(context.store).json


@routes.get("/api/v1/werewolf/{host}/{id}/evidence", answer=bundles.Bundle)
async def get_werewolf_evidence(context: RequestContext, asked: OneWerewolfGame) -> web.StreamResponse:
    """The events behind a Werewolf verdict. DMs are left out until the reveal."""
    request = context.request
    return await request.app[DOWNLOADS].serve(request, asked.game_ref, lambda: _bundle(context, asked))


def _bundle(context: RequestContext, asked: OneWerewolfGame) -> Iterator[str]:
    """It is as of its latest event, since the time at which we judged would show when a DM came."""
    asked.find(context.store)
    return bundles.as_json(context, asked.game_ref, host=hex_in_path(asked.host))


@routes.get("/api/v1/werewolf/{host}/{id}/rating", tag="ratings")
def get_werewolf_rating(context: RequestContext, asked: OneWerewolfGame) -> GameRating:
    """What a Werewolf game did to the ratings, or why it is unrated."""
    return rating_of(context, asked.game_ref, jsontext.loads_as(asked.find(context.store).json, Verdict))


def listed_game(site: Site, stored: verdicts.Stored) -> ListedGame:
    game = jsontext.loads_as(stored.json, ListedGame)
    game.host_flagged = lists.size(site.store, failed_games_list(game.host)) > 0
    game.overdue = wording.overdue(game, site.clock())
    closes_at = game.settings.signup_deadline if game.settings else None
    if game.status == "open" and game.settings and (closes_at is None or site.clock() <= closes_at):
        game.seats_left = max(min(game.settings.max, MAX_PLAYERS) - game.signup_count, 0)
    return game


def failed_games_list(host: str) -> str:
    return f"werewolf-host/{host}/status/failed"
