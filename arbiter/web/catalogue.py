"""Every route of the API, and the document that describes them."""

from functools import cache

from arbiter.web import openapi
from arbiter.web.api import feed, games, operations, posted, ratings, stream
from arbiter.web.routes import Routes
from arbiter.web.visit import Visit

routes = Routes(route for part in (games, posted, ratings, feed, stream, operations) for route in part.routes)


@routes.get("/openapi.json")
def get_openapi(visit: Visit) -> openapi.Schema:
    """This API in OpenAPI 3.1."""
    return document()


@cache
def document() -> openapi.Schema:
    return openapi.document(routes)
