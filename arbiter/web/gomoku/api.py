"""Matches and disputes in the API: their verdicts, evidence, ratings and lists."""

from collections.abc import Iterator

from aiohttp import web

from arbiter.web import bundles
from arbiter.web.api.ratings import GameRating, rating_of
from arbiter.web.batcher import BATCHER
from arbiter.web.context import RequestContext
from arbiter.web.downloads import DOWNLOADS
from arbiter.web.gomoku import disputes
from arbiter.web.gomoku.disputes import DisputeReport
from arbiter.web.gomoku.queries import MatchFilter, MatchQuery, OneMatch
from arbiter.web.lanes import LANES
from arbiter.web.list_pages import ListPage, verdict_page
from arbiter.web.parameters import as_hex
from arbiter.web.people import People
from arbiter.web.routes import Routes
from engine import jsontext
from engine.gomoku.pipeline import match_ref
from engine.gomoku.sgf import sgf
from engine.gomoku.verdict import Verdict

routes = Routes("games")


@routes.get("/api/v1/matches", answer=ListPage[Verdict])
def list_matches(context: RequestContext, asked: MatchQuery) -> str:
    """Gomoku matches, the most recently opened first."""
    page = asked.page(context.store)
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
    return sgf(verdict, people[verdict.first].label, people[verdict.second].label if verdict.second else "")


@routes.get("/api/v1/matches/{id}/rating", tag="ratings")
def get_match_rating(context: RequestContext, asked: OneMatch) -> GameRating:
    """What a match did to the ratings, or why it is unrated."""
    game_ref, stored = asked.find(context.store)
    return rating_of(context, game_ref, jsontext.loads_as(stored.json, Verdict))


@routes.get("/api/v1/disputes")
def list_disputes(context: RequestContext, asked: MatchFilter) -> ListPage[DisputeReport]:
    """Matches that a player has disputed or claimed on time, the most recently opened first."""
    page = verdict_page(context.store, asked.list_name("disputes"), asked)
    return ListPage([disputes.report(context, stored) for stored in page.items], page.next)


@routes.get("/api/v1/disputes/{id}")
def get_dispute(context: RequestContext, asked: OneMatch) -> DisputeReport:
    """A dispute: each claim and ruling with its grade, and where our ruling stands."""
    _, stored = asked.find(context.store)
    return disputes.report(context, stored)
