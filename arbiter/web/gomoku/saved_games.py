"""One player's matches in bulk, in the formats of other Gomoku programs."""

import io
import zipfile
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct, structs

from arbiter.web.context import RequestContext, hex_in_path
from arbiter.web.list_pages import MAX_LIMIT, DatedQuery, verdict_page
from arbiter.web.people import People
from arbiter.web.routes import Routes, client_has, headers_for
from engine import jsontext
from engine.gomoku.saved import SavedGame, psq, saved_match, sgf
from engine.gomoku.verdict import Verdict
from engine.jsontext import means

routes = Routes("games")

SGF, ZIP = "application/x-go-sgf", "application/zip"


class PlayersMatches(Struct):
    pubkey: Annotated[str, means("The player's key: hex or npub.")]
    cursor: Annotated[str, Meta(max_length=400), means("From the `Link` header of the answer before.")] = ""


@routes.get("/api/v1/players/{pubkey}/sgf", media_type=SGF)
def get_player_sgf(context: RequestContext, asked: PlayersMatches) -> web.Response:
    """A player's finished matches in one SGF file, the most recently opened first.

    An answer has up to 1,000. If there are more, its `Link` header gives the address of the rest.
    """
    games, cursor = _games(context, asked)
    return _download(context, "".join(map(sgf.write, games)).encode(), f"{SGF}; charset=utf-8", "sgf", cursor)


@routes.get("/api/v1/players/{pubkey}/psq", media_type=ZIP)
def get_player_psq(context: RequestContext, asked: PlayersMatches) -> web.Response:
    """A player's finished matches as a zip of Piskvork's `.psq` files, each named by its match id.

    An answer has up to 1,000. If there are more, its `Link` header gives the address of the rest.
    """
    games, cursor = _games(context, asked)
    body = io.BytesIO()
    with zipfile.ZipFile(body, "w") as archive:
        for game in games:
            entry = zipfile.ZipInfo(f"{game.name}.psq")  # It has a fixed date, which keeps the ETag the same.
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, psq.write(game), zipfile.ZIP_DEFLATED)
    return _download(context, body.getvalue(), ZIP, "zip", cursor)


def _games(context: RequestContext, asked: PlayersMatches) -> tuple[list[SavedGame], str | None]:
    """Those with an outcome among the next pages of the player's list, and the cursor after them."""
    list_name = f"matches/player/{hex_in_path(asked.pubkey)}"
    query = DatedQuery(limit=min(MAX_LIMIT, context.limits.saved_games), cursor=asked.cursor)
    matches: list[Verdict] = []
    for _ in range(context.limits.saved_games // query.limit):
        page = verdict_page(context, list_name, query)
        matches += [jsontext.loads_as(stored.json, Verdict) for stored in page.items]
        if not page.next:
            break
        query = structs.replace(query, cursor=page.next)
    finished = [match for match in matches if match.outcome]
    people = People(context, (pubkey for match in finished for pubkey in match.players))
    return [
        saved_match(match, *(people[key].label for key in match.players)) for match in finished
    ], page.next


def _download(
    context: RequestContext, body: bytes, media_type: str, suffix: str, cursor: str | None
) -> web.Response:
    headers = headers_for([body, (cursor or "").encode()])
    if client_has(context.request, headers["ETag"]):
        return web.Response(status=304, headers=headers)
    headers |= {"Content-Type": media_type, "Content-Disposition": f'attachment; filename="matches.{suffix}"'}
    if cursor:
        headers["Link"] = f'<{context.url(context.request.rel_url.raw_path)}?cursor={cursor}>; rel="next"'
        headers["Access-Control-Expose-Headers"] += ", Link"
    return web.Response(body=body, headers=headers)
