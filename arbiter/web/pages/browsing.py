"""The pages that belong to no game: home, the status and the rules."""

from aiohttp import web
from msgspec import Struct

from arbiter.web.api import feed, operations
from arbiter.web.context import RequestContext
from arbiter.web.list_pages import ON_HOME_PAGE
from arbiter.web.pages import rulebook
from arbiter.web.pages.rendering import page, redirect
from arbiter.web.routes import Routes
from arbiter.web.site import HttpError

routes = Routes()


@routes.get("/")
def home(context: RequestContext) -> web.Response:
    rulings = feed.get_feed(context, feed.FeedQuery(limit=ON_HOME_PAGE, type="ruling")).items
    previews = [each for views in context.game_views.values() for each in views.home_previews(context)]
    return page(context, "home.html", rulings=rulings, previews=previews)


@routes.get("/status")
def status(context: RequestContext) -> web.Response:
    return page(context, "status.html", health=operations.get_status(context))


class OneChapter(Struct):
    name: str


@routes.get("/rules")
def first_chapter(context: RequestContext) -> web.Response:
    return redirect(context, f"/rules/{next(iter(rulebook.chapters()))}")


@routes.get("/rules/{name}")
def chapter(context: RequestContext, asked: OneChapter) -> web.Response:
    chapters = rulebook.chapters()
    if asked.name not in chapters:
        raise HttpError(404, f"there are no such rules, only those of {', '.join(chapters)}")
    return page(context, "rules.html", chapters=chapters, name=asked.name)
