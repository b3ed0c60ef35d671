"""Which relays the arbiter listens to, and which of them it cannot hear, for the pages of running games."""

from typing import NamedTuple

from arbiter.web.context import RequestContext
from workers.store import coverage


class UnheardRelay(NamedTuple):
    url: str
    is_connected: bool
    """It answers, but what it received while we were away has not all been read."""


def watched_relays(context: RequestContext) -> list[str]:
    return sorted(coverage.states(context.store)) or context.settings.relays


def unheard_relays(context: RequestContext) -> list[UnheardRelay]:
    now = context.clock()
    return [
        UnheardRelay(url, state.is_live(now))
        for url, state in sorted(coverage.states(context.store).items())
        if not state.is_caught_up(now)
    ]
