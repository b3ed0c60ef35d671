"""Every route of the API, and the document that describes them."""

from functools import cache

from arbiter.web import openapi
from arbiter.web.api import feed, inbox, operations, ratings, stream, verify
from arbiter.web.context import RequestContext
from arbiter.web.game_types import GAME_VIEWS
from arbiter.web.routes import Routes

routes = Routes("catalogue")
for views in GAME_VIEWS.values():
    routes.extend(views.api_routes)
for shared in (verify, ratings, inbox, feed, stream, operations):
    routes.extend(shared.routes)


@routes.get("/openapi.json")
def get_openapi(context: RequestContext) -> openapi.Schema:
    """This API in OpenAPI 3.1."""
    return document()


@cache
def document() -> openapi.Schema:
    return openapi.document(routes)
