"""The state of the whole service at a glance, for /readyz, /metrics and the status page."""

from typing import Literal

from msgspec import Struct

from workers.queue import Queues
from workers.store import (
    Store,
    archive,
    budget,
    coverage,
    judging,
    locks,
    outbox,
    races,
    ruling_schedule,
    verdicts,
)

LATE_AFTER_S = 600
"""The fallback arbiter steps in after an hour, so ten minutes leaves time to act."""
ROLES = ("watcher", "sweep", "publisher")

RelayStatus = Literal["caught-up", "catching-up", "down", "left-out"]
StoreStatus = Literal["ok", "filling-up", "full", "reserve-spent"]


class RelayHealth(Struct):
    url: str
    status: RelayStatus
    caught_up_at: float | None
    """Everything that the relay had by then has been read."""
    read_at: float | None
    has_gap: bool
    error: str | None
    withheld: dict[str, str]


class StoreHealth(Struct):
    """How full the store is."""

    status: StoreStatus
    used_bytes: int
    played_bytes: int
    """Of played games, which are never shed."""
    max_bytes: int | None
    refused_games: int


class Health(Struct):
    """Whether rulings are going out on time, and the state of each part."""

    ready: bool
    on_time: bool
    pubkey: str | None
    rulings_due: int
    oldest_due_age_s: float
    rulings_unsent: int
    races_won: int
    races_lost: int
    relays: list[RelayHealth]
    roles: dict[str, bool]
    workers: int
    queued_jobs: int
    games_waiting: int
    set_aside: dict[str, str]
    events: int
    games: int
    store: StoreHealth


def check(store: Store, queues: Queues, now: float) -> Health:
    states = coverage.states(store)
    left_out = coverage.left_out(states, now)
    relays = [_relay(url, state, url in left_out, now) for url, state in states.items()]
    workers = len(queues.live_workers())
    rulings_due, oldest_due_age_s = ruling_schedule.overdue(store, now)
    races_won, races_lost = races.won_and_lost(store)
    return Health(
        ready=bool(relays and workers) and all(relay.status in ("caught-up", "left-out") for relay in relays),
        on_time=oldest_due_age_s < LATE_AFTER_S,
        pubkey=store.meta("pubkey"),
        rulings_due=rulings_due,
        oldest_due_age_s=round(oldest_due_age_s, 3),
        rulings_unsent=outbox.unsent_count(store),
        races_won=races_won,
        races_lost=races_lost,
        relays=relays,
        roles={role: locks.is_held(store, role) for role in ROLES},
        workers=workers,
        queued_jobs=queues.disputes.count + queues.games.count,
        games_waiting=judging.due_count(store, now),
        set_aside=verdicts.set_aside(store),
        events=archive.count(store),
        games=store.game_count(),
        store=_store(budget.usage(store)),
    )


def _relay(url: str, state: coverage.RelayState, left_out: bool, now: float) -> RelayHealth:
    status: RelayStatus = "down"
    if left_out:
        status = "left-out"
    elif state.is_live(now):
        status = "caught-up" if state.is_caught_up(now) else "catching-up"
    has_gap = state.gapless_at != state.caught_up_at
    return RelayHealth(url, status, state.caught_up_at, state.read_at, has_gap, state.error, state.withheld)


def _store(usage: budget.Usage) -> StoreHealth:
    status: StoreStatus = "ok"
    if usage.is_reserve_spent:
        status = "reserve-spent"
    elif usage.is_full:
        status = "full"
    elif usage.is_filling_up:
        status = "filling-up"
    return StoreHealth(status, usage.used_bytes, usage.played_bytes, usage.max_bytes, usage.refused_games)
