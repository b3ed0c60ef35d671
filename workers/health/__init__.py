"""The state of the whole service: the one source of /readyz, /metrics, the status page and `arbiter status`.

`state` has the types, this module fills them in, and `diagnosis` says in words what is wrong.
"""

from contextlib import suppress
from typing import NamedTuple

from workers.bus import BusLost
from workers.health import diagnosis, relay_problems
from workers.health.state import LATE_AFTER_S, Health, RelayHealth, RelayStatus, StoreHealth, StoreStatus
from workers.queue import Queues
from workers.store import (
    Store,
    archive,
    coverage,
    judging,
    outbox,
    races,
    relay_answers,
    room,
    ruling_schedule,
)

__all__ = ["LATE_AFTER_S", "Health", "check", "is_running", "why_not_ready"]

ROLES = ("watcher", "sweep", "publisher")


class _Processes(NamedTuple):
    """What Redis knows. Without it, no part can run."""

    roles: dict[str, bool] = dict.fromkeys(ROLES, False)
    workers: int = 0
    queued_jobs: int = 0
    store_fault: str | None = None


def check(store: Store, queues: Queues, now: float) -> Health:
    rulings_due, oldest_due_age_s = ruling_schedule.overdue(store, now)
    races_won, races_lost = races.won_and_lost(store)
    processes = _processes(queues)
    health = Health(
        level="ok",
        summary="",
        problems=[],
        ready=False,
        on_time=oldest_due_age_s < LATE_AFTER_S,
        pubkey=store.meta("pubkey"),
        rulings_due=rulings_due,
        oldest_due_age_s=round(oldest_due_age_s, 3),
        rulings_unsent=outbox.unsent_count(store),
        rulings_withheld=ruling_schedule.withheld_count(store),
        races_won=races_won,
        races_lost=races_lost,
        relays=_relays(store, now),
        roles=processes.roles,
        workers=processes.workers,
        queued_jobs=processes.queued_jobs,
        games_waiting=judging.due_count(store, now),
        games_in_backlog=judging.backlog_count(store),
        set_aside=judging.set_aside(store),
        detectors_differ=judging.detectors_differ(store),
        events=archive.public_count(store),
        games=judging.game_count(store),
        store=_store(store, processes.store_fault),
    )
    health.ready = not why_not_ready(health)
    health.problems = diagnosis.problems(health, _what_the_oldest_waits_for(store, now), now)
    health.level, health.summary = diagnosis.summarise(health.problems)
    return health


def is_running(queues: Queues, role: str) -> bool:
    with suppress(BusLost):
        return queues.bus.is_locked(role)
    return False


def why_not_ready(health: Health) -> list[str]:
    """Games that come in after a catch-up do not count, so steady traffic never makes this change."""
    is_one_read = any(relay.status == "caught-up" for relay in health.relays)
    waited_for = ("catching-up",) if is_one_read else ("down", "catching-up")
    unread = (relay for relay in health.relays if relay.status in waited_for)
    causes = [f"{relay.url} is {relay.status}" for relay in unread]
    if not health.relays:
        causes.append("no relay is watched")
    if not health.workers:
        causes.append("no worker is running")
    if health.games_in_backlog:
        causes.append("some games have been read and are not judged yet")
    if health.store.write_refusal:
        causes.append("the database takes no writes")
    return causes


def _what_the_oldest_waits_for(store: Store, now: float) -> str | None:
    oldest = next(ruling_schedule.longest_waiting(store, now), None)
    return ruling_schedule.waiting_for(store, oldest.game) if oldest else None


def _relays(store: Store, now: float) -> list[RelayHealth]:
    states, answers = coverage.states(store), relay_answers.by_relay(store)
    left_out, problems = coverage.left_out(states, now), relay_problems.by_relay(states, now)
    return [
        RelayHealth(
            url=url,
            status="left-out" if url in left_out else _relay_status(state, now),
            caught_up_at=state.caught_up_at,
            read_at=state.read_at,
            has_gap=state.gapless_at != state.caught_up_at,
            error=state.error,
            withheld=state.withheld,
            problem=problems.get(url),
            answers=answers.get(url, relay_answers.RelayAnswers()),
        )
        for url, state in states.items()
    ]


def _relay_status(state: coverage.RelayState, now: float) -> RelayStatus:
    if not state.is_live(now):
        return "down"
    return "caught-up" if state.is_caught_up(now) else "catching-up"


def _processes(queues: Queues) -> _Processes:
    with suppress(BusLost):
        roles = {role: queues.bus.is_locked(role) for role in ROLES}
        queued_jobs = queues.disputes.count + queues.games.count
        return _Processes(roles, len(queues.live_workers()), queued_jobs, queues.bus.store_fault())
    return _Processes()


def _store(store: Store, fault: str | None) -> StoreHealth:
    usage = room.usage(store)
    status: StoreStatus = "full" if usage.is_full else "filling-up" if usage.is_filling_up else "ok"
    # This is public, and where the database is concerns only the operator.
    return StoreHealth(
        status, usage.used_bytes, usage.max_bytes, fault and fault.replace(f" {store.name}", "")
    )
