"""The search box, which leads to the page of whatever an id names."""

from aiohttp import web
from msgspec import Struct

from arbiter.errors import ArbiterError
from arbiter.nostr import nip19
from arbiter.web.api import ratings
from arbiter.web.context import HttpError, RequestContext
from arbiter.web.lookup import topics_of
from arbiter.web.pages.rendering import redirect
from arbiter.web.routes import Routes
from workers.store import verdicts

_NOTHING_FOUND = "no match, event, player or Werewolf game with this id has reached this arbiter"

routes = Routes()


class Search(Struct):
    q: str = ""


@routes.get("/search")
def search(context: RequestContext, asked: Search) -> web.Response:
    """The text is never shown again, as it may be a secret key."""
    text = asked.q.strip().lower().removeprefix("nostr:")
    if not text:
        return redirect("/")
    for views in context.game_views.values():
        found = views.search_text(context, text)
        if found is not None:
            return found
    try:
        given = nip19.to_hex(text)
    except ArbiterError as error:
        is_nip19 = text.startswith(("nsec1", "npub1", "note1", "nevent1"))
        raise HttpError(404, str(error) if is_nip19 else _NOTHING_FOUND) from None
    if text.startswith(("npub", "nprofile")) or ratings.has_played(ratings.record_of(context, given)):
        return redirect(f"/players/{nip19.npub(given)}")
    return _game_of(context, given)


def _game_of(context: RequestContext, event_id: str) -> web.Response:
    opened_by_it = [f"{game_type}/{event_id}" for game_type in context.game_views]
    for topic in [*opened_by_it, *topics_of(context.store, event_id)]:
        if verdicts.get(context.store, topic):
            return redirect(context.game_path(topic))
        for views in context.game_views.values():
            found = views.search_topic(context, topic)
            if found is not None:
                return found
    raise HttpError(404, _NOTHING_FOUND)
