"""/SKILL.md and /llms.txt, which tell an agent how to use this arbiter. Their texts are in `guides/`."""

import json
import shlex

from jinja2 import Environment, PackageLoader, StrictUndefined

from arbiter.relay import urls
from arbiter.web.context import RequestContext
from arbiter.web.routes import Routes
from engine.relay_urls import without_hidden_path
from workers.store import coverage

routes = Routes()

_GUIDES = Environment(
    loader=PackageLoader("arbiter.web", "guides"),
    undefined=StrictUndefined,
    keep_trailing_newline=True,
    trim_blocks=True,
)
_GUIDES.filters.update(json=json.dumps, shell=shlex.quote)


@routes.get("/SKILL.md", media_type="text/markdown")
def get_skill(context: RequestContext) -> str:
    return _filled_in("SKILL.md", context)


@routes.get("/llms.txt", media_type="text/plain")
def get_llms_txt(context: RequestContext) -> str:
    return _filled_in("llms.txt", context)


def _filled_in(name: str, context: RequestContext) -> str:
    relays, is_cut = relays_to_play_on(context)
    return _GUIDES.get_template(name).render(url=context.url(""), relays=relays, is_cut=is_cut)


def relays_to_play_on(context: RequestContext) -> tuple[list[str], bool]:
    """And whether a path was left off one of them, since it may hold a token."""
    # The watcher may run on another machine, and the store knows which relays it was given.
    watched = list(coverage.states(context.store)) or context.settings.relays or [urls.LOCAL]
    relays = list(dict.fromkeys(map(without_hidden_path, watched)))
    return relays, relays != watched
