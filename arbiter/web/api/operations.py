"""Probes and metrics, for whoever runs the service."""

import math
import threading
from collections.abc import Iterator
from typing import Annotated

from aiohttp import web
from msgspec import Struct
from msgspec.structs import replace
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from arbiter.web.context import RequestContext
from arbiter.web.routes import Routes
from arbiter.web.site import MIB, HttpError
from engine.jsontext import means
from workers import health
from workers.health.state import Health, StoreHealth
from workers.store import room

_STEP_BYTES, _DRIFT_BYTES = 256 * 1024, 4 * MIB


class ShownSize:
    """The store's size for the public, in which a night action's few hundred bytes must not show.

    It is rounded, and is read afresh only when something public has changed or it is far out of date.
    """

    def __init__(self) -> None:
        self._last: tuple[object, StoreHealth] | None = None

    def of(self, state: Health, chosen_bytes: int | None) -> StoreHealth:
        public, exact = (state.events, state.games, state.store.status, chosen_bytes), state.store
        read_for, read = self._last or (None, exact)
        if read_for != public or abs(exact.used_bytes - read.used_bytes) >= _DRIFT_BYTES:
            _, read = self._last = public, exact
        # Any other budget follows the free disk, which shows each write.
        budget = read.max_bytes if read.max_bytes in (None, chosen_bytes) else _rounded(read.max_bytes or 0)
        return replace(exact, used_bytes=_rounded(read.used_bytes), max_bytes=budget)


def _rounded(size: int) -> int:
    return max(size // _STEP_BYTES, 1) * _STEP_BYTES


SHOWN_SIZE = web.AppKey("shown size", ShownSize)
STARTED = web.AppKey("started", threading.Event)

routes = Routes("operations")


class Fine(Struct):
    """The answer of a probe that passes."""

    ok: Annotated[bool, means("Always true: a probe that fails answers with an error instead.")]


@routes.get("/healthz")
async def get_liveness(context: RequestContext) -> Fine:
    """Whether this process is alive. It does not ask the store."""
    return Fine(True)


@routes.get("/readyz")
def get_readiness(context: RequestContext) -> Fine:
    """Whether to send requests here.

    It gives 503 at the start, until the relays that answer have been read and what they held has been
    judged. After that it gives 503 only while the store cannot be read, since a relay or a worker that
    drops out stops no lookup. `/api/v1/status` tells of those.
    """
    causes, started = health.why_not_ready(get_status(context)), context.request.app[STARTED]
    if causes and not started.is_set():
        raise HttpError(503, "not ready: " + "; ".join(causes))
    started.set()
    return Fine(True)


@routes.get("/api/v1/status")
def get_status(context: RequestContext) -> Health:
    """Whether rulings are going out on time, and the state of each part."""
    state = health.check(context.store, context.queues, context.clock())
    state.store = context.request.app[SHOWN_SIZE].of(state, room.chosen_max_bytes(context.store))
    return state


@routes.get("/metrics", media_type="text/plain; version=0.0.4")
def get_metrics(context: RequestContext) -> str:
    """The same state, for Prometheus."""
    return generate_latest(_Gauges(get_status(context), context.clock())).decode()


class _Gauges(Collector):
    def __init__(self, state: Health, now: float) -> None:
        self._state, self._now = state, now

    def collect(self) -> Iterator[Metric]:
        state = self._state
        for name, meaning, value in (
            (
                "oldest_due_ruling_age_seconds",
                "How long the oldest due ruling has waited",
                state.oldest_due_age_s,
            ),
            ("rulings_due", "Rulings that are due and not out", state.rulings_due),
            ("rulings_unsent", "Signed rulings that some relay has still to answer", state.rulings_unsent),
            ("rulings_withheld", "Rulings that we will not make", state.rulings_withheld),
            ("store_refuses_writes", "The database takes no writes", bool(state.store.write_refusal)),
            ("queue_jobs", "Jobs in the queues", state.queued_jobs),
            ("games_waiting", "Games that wait for a job", state.games_waiting),
            ("games_set_aside", "Games whose job keeps failing", len(state.set_aside)),
            ("workers", "Live workers", state.workers),
            ("events", "Stored events", state.events),
            ("games", "Stored games", state.games),
            ("detectors_differ", "Matches on which our two detectors differ", len(state.detectors_differ)),
            ("store_used_bytes", "The store's size on disk", state.store.used_bytes),
            ("store_max_bytes", "The size at which the store is full", state.store.max_bytes or math.inf),
            ("store_filling_up", "The store is nearly full, or full", state.store.status != "ok"),
            ("store_full", "The store is full, and the relays are not read", state.store.status == "full"),
        ):
            yield GaugeMetricFamily(f"arbiter_{name}", meaning, value)

        relays = {relay.url: relay for relay in state.relays}
        up = {url: relay.status in ("caught-up", "catching-up") for url, relay in relays.items()}
        left_out = {url: relay.status == "left-out" for url, relay in relays.items()}
        gaps = {url: relay.has_gap for url, relay in relays.items()}
        refusing = {url: relay.answers.is_refusing or relay.answers.swallows for url, relay in relays.items()}
        ages = {
            url: max(self._now - relay.caught_up_at, 0) for url, relay in relays.items() if relay.caught_up_at
        }
        races = {"won": state.races_won, "lost": state.races_lost}
        for name, meaning, label, values in (
            ("relay_up", "The relay is connected and answering", "relay", up),
            ("relay_left_out", "Rulings no longer wait for the relay", "relay", left_out),
            ("relay_refusing", "The relay refused or swallowed our last ruling", "relay", refusing),
            ("relay_has_gap", "The last read of the relay was not complete", "relay", gaps),
            ("relay_coverage_age_seconds", "Time since the relay was last caught up", "relay", ages),
            ("role_running", "Some process holds the role", "role", state.roles),
            ("races", "Disputes settled by our ruling, and by another's", "result", races),
        ):
            family = GaugeMetricFamily(f"arbiter_{name}", meaning, labels=[label])
            for labelled, reading in values.items():
                family.add_metric([labelled], reading)
            yield family
