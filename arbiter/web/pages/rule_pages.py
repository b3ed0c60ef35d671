"""The pages of the rules."""

from aiohttp import web
from msgspec import Struct

from arbiter.web.context import HttpError, RequestContext
from arbiter.web.pages import rulebook
from arbiter.web.pages.rendering import page, redirect
from arbiter.web.routes import Routes

routes = Routes()


class OneChapter(Struct):
    name: str


@routes.get("/rules")
def first_chapter(context: RequestContext) -> web.Response:
    return redirect(f"/rules/{next(iter(rulebook.chapters()))}")


@routes.get("/rules/{name}")
def chapter(context: RequestContext, asked: OneChapter) -> web.Response:
    chapters = rulebook.chapters()
    if asked.name not in chapters:
        raise HttpError(404, f"there are no such rules, only those of {', '.join(chapters)}")
    return page(context, "rules.html", chapters=chapters, name=asked.name)
