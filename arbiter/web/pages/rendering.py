"""From a template to a response. Every string that a template prints is made printable, and escaped."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import aiohttp_jinja2
import jinja2
from aiohttp import web
from markupsafe import Markup

from arbiter.text import printable
from arbiter.web.api.ratings import why_unrated
from arbiter.web.context import RequestContext
from arbiter.web.game_views import GameViews
from arbiter.web.list_pages import PlayerQuery
from arbiter.web.middleware import HttpProblem
from arbiter.web.pages import hearing, live, rulebook
from arbiter.web.parameters import allowed
from arbiter.web.people import People
from arbiter.web.routes import respond
from engine.dates import duration, utc
from engine.events import is_hex32

_FOLDER = Path(__file__).parent
_POLICY = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'"
}
_CODE_KEY_OR_RULE = re.compile(rf"(`[^`]+`|\b[0-9a-f]{{8}}\b|{rulebook.RULE_LABEL})")


def install(app: web.Application, game_views: Iterable[GameViews]) -> None:
    shared = jinja2.FileSystemLoader(_FOLDER / "templates")
    by_game_type = {
        views.game_type: jinja2.FileSystemLoader(views.templates) for views in game_views if views.templates
    }
    environment = aiohttp_jinja2.setup(
        app,
        loader=jinja2.ChoiceLoader([shared, jinja2.PrefixLoader(by_game_type)]),
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(utc=utc, iso=_iso, span=span, duration=duration, counted=counted)
    environment.filters.update(pieces=_CODE_KEY_OR_RULE.split, rule_path=rulebook.path_of, allowed=allowed)
    environment.tests.update(hex=is_hex32, rule=rulebook.is_rule)
    environment.globals.update(version=version("commons-arbiter"), unheard_relays=hearing.unheard_relays)
    environment.globals.update(why_unrated=why_unrated)
    app.middlewares.append(live.shared_updates())
    app.router.add_static("/static", _FOLDER / "static")


def page(context: RequestContext, template: str, **values: Any) -> web.Response:
    values = {"context": context, "people": People(context), "now": context.clock(), **values}
    return respond(
        context, aiohttp_jinja2.render_string(template, context.request, values), "text/html", _POLICY
    )


def list_page(
    context: RequestContext,
    heading: str,
    found: object,
    asked: PlayerQuery | None = None,
    statuses: Sequence[str] = (),
    template: str = "games.html",
) -> web.Response:
    """One `ListPage` of verdicts, with links that filter it by these statuses."""
    return page(context, template, heading=heading, found=found, asked=asked, statuses=statuses)


def redirect(path: str) -> web.Response:
    return web.Response(status=303, headers={"Location": path})


def error_page(request: web.Request, problem: HttpProblem) -> web.Response | None:
    """For a browser that asked for a page. Programs get problem+json."""
    if "text/html" not in request.headers.get("Accept", "") or request.path.startswith("/api/v1"):
        return None
    text = aiohttp_jinja2.render_string(
        "error.html", request, {"context": RequestContext(request), "problem": problem}
    )
    return web.Response(text=text, content_type="text/html", headers=_POLICY)


def span(seconds: float) -> str:
    """Such as `3 hours`, rounded down."""
    return duration(seconds, units=1)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def _as_text(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(int(moment), UTC).isoformat()
