"""From a template to a response. Every string that a template prints is made printable, and escaped.

Templates write their links from the root, as in `href="/matches"`. If a proxy shows the site under a path,
that is put before each link once the page is rendered, so that no template can forget it. Escaped text holds
no quotes, and so nothing that a stranger wrote can pass for such a link.
"""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import aiohttp_jinja2
import jinja2
from aiohttp import web
from markupsafe import Markup, escape

from arbiter.text import printable
from arbiter.web.api.ratings import why_unrated
from arbiter.web.context import RequestContext
from arbiter.web.game_views import GameViews
from arbiter.web.list_pages import PlayerQuery
from arbiter.web.middleware import HttpProblem
from arbiter.web.pages import live, rulebook
from arbiter.web.parameters import allowed
from arbiter.web.people import People
from arbiter.web.routes import respond
from engine.dates import duration, utc
from engine.events import MAX_DATE, is_hex32
from workers.store import coverage

_FOLDER = Path(__file__).parent
_POLICY = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'"
}
_LINK_FROM_ROOT = re.compile(r' (?:href|src|action)="(?=/)')
_STRAY_END = "/.,;:!?)]}>'\"`*…”’» "  # noqa: RUF001
"""What a link picks up from the sentence in which it was written."""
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
    environment.globals.update(version=version("commons-arbiter"), unheard_relays=unheard_relays)
    environment.globals.update(max_date=MAX_DATE, why_unrated=why_unrated)
    app.middlewares.append(live.shared_updates())
    app.router.add_static("/static", _FOLDER / "static")


def page(context: RequestContext, template: str, **values: Any) -> web.Response:
    values = {"context": context, "people": People(context), "now": context.clock(), **values}
    return respond(context, _html(context, template, values), "text/html", _POLICY)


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


def redirect(context: RequestContext, path: str) -> web.Response:
    return web.Response(status=303, headers={"Location": context.prefix + path})


def instead_of_problem(request: web.Request, problem: HttpProblem) -> web.Response | None:
    """For a page, the address that was meant, or else the problem as a page. Programs get problem+json."""
    context = RequestContext(request)
    if request.path.startswith("/api/v1"):
        return None
    meant = _address_meant(context) if problem.status == 404 else None
    if meant:
        return web.Response(status=308, headers={"Location": meant})
    if "text/html" not in request.headers.get("Accept", ""):
        return None
    text = _html(context, "error.html", {"context": context, "problem": problem})
    return web.Response(status=problem.status, text=text, content_type="text/html", headers=_POLICY)


def _address_meant(context: RequestContext) -> str | None:
    """It starts with one slash, since a browser takes what follows two for a host."""
    path, prefix, query = context.request.path, context.prefix, context.request.rel_url.raw_query_string
    if prefix and f"{path}/".startswith(f"{prefix}/"):  # It followed a link of ours, but not by the proxy.
        prefix, meant = "", path.removeprefix(prefix) or "/"
    else:
        meant = path.rstrip(_STRAY_END) or "/"
    if meant == path or meant.startswith("//"):
        return None
    return (
        prefix
        + quote(meant, errors="replace")
        + (f"?{quote(query, safe='%&=+', errors='replace')}" if query else "")
    )


def _html(context: RequestContext, template: str, values: dict[str, Any]) -> str:
    html = aiohttp_jinja2.render_string(template, context.request, values)
    prefix = str(escape(context.prefix))
    return _LINK_FROM_ROOT.sub(lambda start: start[0] + prefix, html) if prefix else html


def span(seconds: float) -> str:
    """Such as `3 hours`, rounded down."""
    return duration(seconds, units=1)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def _as_text(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(int(moment), UTC).isoformat()


class UnheardRelay(NamedTuple):
    url: str
    is_connected: bool
    """It answers, but what it received while we were away has not all been read."""


def unheard_relays(context: RequestContext) -> list[UnheardRelay]:
    now = context.clock()
    return [
        UnheardRelay(url, state.is_live(now))
        for url, state in sorted(coverage.states(context.store).items())
        if not state.is_caught_up(now)
    ]
