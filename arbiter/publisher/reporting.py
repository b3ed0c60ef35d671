"""The publisher's lines in the log that follow from the store: races, and relays that are left out."""

import asyncio
import logging
from collections.abc import Callable
from typing import NoReturn

from arbiter.races import Race, RaceEntry, race_of
from engine import jsontext
from engine.evidence import DAY_S
from engine.gomoku.pipeline import match_ref
from engine.gomoku.verdict import Verdict
from workers.store import Store, coverage, races, verdicts

log = logging.getLogger(__name__)

_EVERY_S = 2
_AT_ONCE = 1000
_CHANGES_RECALLED = 200
_MAX_RULINGS_SHOWN = 10


async def keep_reporting(
    store: Store, clock: Callable[[], float], on_race: Callable[[Verdict], None]
) -> NoReturn:
    """`on_race` gets each race that gains a ruling or changes its winner, and at first the latest few."""
    logged = races.latest_change(store)
    last, left_out = logged - _CHANGES_RECALLED, set[str]()
    while True:
        for change, game_ref in races.changed_after(store, last, _AT_ONCE).items():
            last, verdict = change, _recent_race(store, game_ref, clock())
            if verdict:
                on_race(verdict)
                if last > logged:
                    _log_race(race_of(store, verdict))
            await asyncio.sleep(0)  # A ruling goes first.
        left_out = _log_left_out(store, left_out, clock())
        await asyncio.sleep(_EVERY_S)


def _log_left_out(store: Store, before: set[str], now: float) -> set[str]:
    relays = coverage.states(store)
    left_out = coverage.left_out(relays, now)
    for url, state in relays.items():
        if url in left_out - before:
            reason = state.stall.reason if state.stall and state.is_stalled(now) else state.error
            log.warning("a relay is left out of rulings", extra={"relay": url, "reason": reason})
        elif url in before - left_out:
            log.info("rulings wait for a relay again", extra={"relay": url})
    return left_out


def _recent_race(store: Store, game_ref: str, now: float) -> Verdict | None:
    """A first backfill brings every race that there ever was, and those are no news."""
    stored = verdicts.get(store, game_ref)
    verdict = jsontext.loads_as(stored.json, Verdict) if stored else None
    is_recent = verdict and verdict.dispute and any(ruling.time > now - DAY_S for ruling in verdict.rulings)
    return verdict if is_recent else None


def _log_race(race: Race) -> None:
    context = {
        "game": match_ref(race.match),
        "our_part": race.our_part,
        "winner": race.winner,
        "summary": race.summary,
        "rulings": "; ".join(_describe(entry) for entry in race.rulings[:_MAX_RULINGS_SHOWN]),
    }
    log.info("race", extra=context)


def _describe(entry: RaceEntry) -> str:
    arbiter, mark = entry.arbiter, ", looks backdated" if entry.looks_backdated else ""
    return (
        f"{entry.id} by {arbiter.pubkey} ({arbiter.right} right, {arbiter.wrong} wrong): "
        f"{entry.grade}, dated {entry.date}, seen {entry.seen or 'unknown'}{mark}"
    )
