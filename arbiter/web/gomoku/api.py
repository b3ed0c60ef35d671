"""Matches and disputes in the API: their verdicts, evidence, ratings and lists."""

from collections.abc import Iterator
from typing import Annotated, Literal

from aiohttp import web
from msgspec import Struct

from arbiter.web import bundles
from arbiter.web.api.ratings import GameRating, rating_of
from arbiter.web.batcher import BATCHER
from arbiter.web.bundles import DOWNLOADS
from arbiter.web.context import RequestContext
from arbiter.web.game_views import topics_of
from arbiter.web.gomoku import disputes
from arbiter.web.gomoku.disputes import DisputeReport
from arbiter.web.lanes import LANES
from arbiter.web.list_pages import ONLY_STATUS, ListPage, PlayerQuery, verdict_page
from arbiter.web.parameters import as_hex
from arbiter.web.people import People
from arbiter.web.routes import Routes
from arbiter.web.site import HttpError, Site
from engine import jsontext
from engine.gomoku.pipeline import match_ref
from engine.gomoku.saved import saved_match, sgf
from engine.gomoku.verdict import Status, Verdict
from engine.jsontext import means
from workers.store import Store, verdicts

routes = Routes("games")


class OneMatch(Struct):
    id: Annotated[str, means("The match id or the id of any event in it: hex, note or nevent.")]

    def find(self, store: Store) -> tuple[str, verdicts.Stored]:
        """The match's `game_ref` and verdict."""
        event_id = as_hex("id", self.id)
        stored = verdicts.get(store, match_ref(event_id))
        if stored:
            return match_ref(event_id), stored
        for topic in topics_of(store, event_id):
            stored = verdicts.get(store, topic) if topic.startswith("gomoku/") else None
            if stored:
                return topic, stored
        raise HttpError(404, "no match with this id, or with an event of this id, has reached this arbiter")


class MatchFilter(PlayerQuery, kw_only=True):
    status: Annotated[Literal["", Status], ONLY_STATUS] = ""

    def list_name(self, whole_list: str) -> str:
        """The part of `matches` or `disputes` that the filters choose."""
        player = f"/player/{self.pubkey}" if self.player else ""
        status = f"/status/{self.status}" if self.status else ""
        return whole_list + player + status


class MatchQuery(MatchFilter, kw_only=True):
    accepted: Annotated[bool, means("Leave out the challenges that nobody has accepted.")] = False

    def page(self, site: Site) -> ListPage[verdicts.Stored]:
        if not self.accepted:
            return verdict_page(site, self.list_name("matches"), self)
        name = self.list_name("matches") if self.player or self.status else "matches/accepted"
        return verdict_page(site, name, self, lambda stored: stored.status != "open")


@routes.get("/api/v1/matches", answer=ListPage[Verdict])
def list_matches(context: RequestContext, asked: MatchQuery) -> str:
    """Gomoku matches, the most recently opened first."""
    page = asked.page(context)
    # The verdicts are stored as JSON, and go out without being parsed.
    items = ",".join(disputes.verdict_json(context, stored) for stored in page.items)
    return f'{{"items":[{items}],"next":{jsontext.dumps(page.next)}}}'


@routes.get("/api/v1/matches/{id}", answer=Verdict, exact=True)
async def get_match(context: RequestContext, asked: OneMatch) -> str:
    """A match's verdict.

    While it runs, `turn` has what the next move needs. After the end, `result_content` is the content of
    the 4424 to sign, and `timeout` explains a loss on time.
    """
    app = context.request.app
    stored = await app[BATCHER].fetch(match_ref(as_hex("id", asked.id)))
    if stored is None:
        _, stored = await app[LANES].read(asked.find, context.store)
    if stored.status != "disputed":
        return stored.json
    return await app[LANES].read(disputes.verdict_json, context, stored)


@routes.get("/api/v1/matches/{id}/evidence", answer=bundles.Bundle)
async def get_match_evidence(context: RequestContext, asked: OneMatch) -> web.StreamResponse:
    """The events behind a match's verdict."""
    game_ref, _ = await context.request.app[LANES].read(asked.find, context.store)

    def build() -> Iterator[str]:
        _, stored = asked.find(context.store)  # It may have changed while the request waited.
        return bundles.as_json(context, game_ref, stored.judged_at)

    return await context.request.app[DOWNLOADS].serve(context.request, game_ref, build)


@routes.get("/api/v1/matches/{id}/sgf", media_type="application/x-go-sgf")
def get_match_sgf(context: RequestContext, asked: OneMatch) -> str:
    """A match in Smart Game Format."""
    _, stored = asked.find(context.store)
    verdict, people = jsontext.loads_as(stored.json, Verdict), People(context)
    white = people[verdict.second].label if verdict.second else ""
    return sgf.write(saved_match(verdict, people[verdict.first].label, white))


@routes.get("/api/v1/matches/{id}/rating", tag="ratings")
def get_match_rating(context: RequestContext, asked: OneMatch) -> GameRating:
    """What a match did to the ratings, or why it is unrated."""
    game_ref, stored = asked.find(context.store)
    return rating_of(context, game_ref, jsontext.loads_as(stored.json, Verdict))


@routes.get("/api/v1/disputes")
def list_disputes(context: RequestContext, asked: MatchFilter) -> ListPage[DisputeReport]:
    """Matches that a player has disputed or claimed on time, the latest dispute or claim first."""
    page = verdict_page(context, asked.list_name("disputes"), asked)
    return ListPage([disputes.report(context, stored) for stored in page.items], page.next)


@routes.get("/api/v1/disputes/{id}")
def get_dispute(context: RequestContext, asked: OneMatch) -> DisputeReport:
    """A dispute: each claim and ruling with its grade, and where our ruling stands."""
    _, stored = asked.find(context.store)
    return disputes.report(context, stored)
