"""A line in the log whenever a race gains a ruling or changes its winner."""

import asyncio
import logging
from collections.abc import Callable

from arbiter.races import Race, RaceEntry, race_of
from engine import jsontext
from engine.evidence import DAY_S
from engine.gomoku.pipeline import match_ref
from engine.gomoku.verdict import Verdict
from workers.store import Store, races, verdicts

log = logging.getLogger(__name__)

_EVERY_S = 2
_AT_ONCE = 1000
_MAX_RULINGS_SHOWN = 10


async def keep_logging(store: Store, clock: Callable[[], float]) -> None:
    logged = races.latest_change(store)
    while True:
        await asyncio.sleep(_EVERY_S)
        for change, game_ref in races.changed_after(store, logged, _AT_ONCE).items():
            logged = change
            race = _recent_race(store, game_ref, clock())
            if race:
                _log(race)
            await asyncio.sleep(0)  # A ruling goes first.


def _recent_race(store: Store, game_ref: str, now: float) -> Race | None:
    """A first backfill brings every race that there ever was, and those are no news."""
    stored = verdicts.get(store, game_ref)
    verdict = jsontext.loads_as(stored.json, Verdict) if stored else None
    if verdict and verdict.dispute and any(ruling.time > now - DAY_S for ruling in verdict.rulings):
        return race_of(store, verdict)
    return None


def _log(race: Race) -> None:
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
