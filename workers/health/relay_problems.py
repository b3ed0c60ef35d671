"""What is wrong with each relay, and what that means for rulings. For the status page."""

from collections.abc import Mapping
from typing import Annotated, Literal

from msgspec import Struct

from engine.jsontext import means
from workers.store import coverage
from workers.store.coverage import RelayState

ProblemKind = Literal["stalled", "down", "failing", "catching-up", "gap"]


class RelayProblem(Struct):
    """Something that is wrong with a relay."""

    kind: Annotated[ProblemKind, means("What is wrong, for programs. `summary` says it in words.")]
    summary: Annotated[str, means("A sentence of ours.")]
    detail: Annotated[str | None, means("The last error, which may quote the relay.")]
    is_left_out: Annotated[bool, means("Rulings no longer wait for the relay.")]
    waited_for_until: Annotated[
        float | None,
        means(
            "When rulings stop waiting for it, if nothing changes. Null if it is left out, or no end is in "
            "sight."
        ),
    ]
    is_indispensable: Annotated[
        bool,
        means(
            "Too few of the others are readable to leave it out, so rulings wait until it or they are back."
        ),
    ]
    left_out_until: Annotated[
        float | None, means("After a stall. A relay that is down is left out until it is back.")
    ]


_SUMMARIES: dict[ProblemKind, str] = {
    "stalled": "It answers, but it did not finish a read.",
    "down": "It is not connected.",
    "failing": "It is connected, but its last read failed.",
    "catching-up": "It is still being read. A disputed match is read ahead of the rest.",
    "gap": "It has a second with more events than it will return, so games are read one by one.",
}


def by_relay(relays: Mapping[str, RelayState], now: float) -> dict[str, RelayProblem]:
    """For the states that `coverage.states` gives. A relay that is well has no entry."""
    left_out = coverage.left_out(relays, now)
    problems = {}
    for url, state in relays.items():
        kind = _kind(state, now)
        if kind is None:
            continue
        stall = state.stall if kind == "stalled" else None
        is_awaited = url not in left_out and kind in ("stalled", "down", "failing")
        others_steady_at = _others_steady_at(url, relays, now)
        waited_for_until = None
        if is_awaited and others_steady_at is not None:
            waited_for_until = max(now if stall else state.waited_for_until, others_steady_at)
        problems[url] = RelayProblem(
            kind=kind,
            summary=_SUMMARIES[kind],
            detail=stall.reason if stall else state.error,
            is_left_out=url in left_out,
            waited_for_until=waited_for_until,
            is_indispensable=is_awaited and others_steady_at is None,
            left_out_until=stall.at + coverage.LEFT_OUT_FOR_S if stall and url in left_out else None,
        )
    return problems


def _kind(state: RelayState, now: float) -> ProblemKind | None:
    if state.is_stalled(now):
        return "stalled"
    if not state.is_live(now):
        return "down"
    if not state.is_caught_up(now):
        is_read = state.read_at is not None and now - state.read_at <= coverage.TRUST_S
        return "catching-up" if is_read else "failing"
    return "gap" if state.gapless_at != state.caught_up_at else None


def _others_steady_at(url: str, relays: Mapping[str, RelayState], now: float) -> float | None:
    """When enough of the other relays will have been readable for long enough to do without this one."""
    moments = sorted(
        state.readable_since + coverage.GRACE_S
        for other, state in relays.items()
        if other != url and state.is_live(now) and not state.is_stalled(now) and now <= state.waited_for_until
    )
    enough = (len(relays) + 1) // 2
    return moments[enough - 1] if len(moments) >= enough else None
