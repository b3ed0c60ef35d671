"""Keeping the store within its bounds: sorting overgrown topics, and shedding when room is short.

Whoever files events calls `tidy` afterwards.

What is worthless is shed first:
1. events of games that we do not know;
2. samples of events that do not count;
3. games that nobody joined, the largest and oldest first;
4. the bodies of padded events, whose abridged records still give the same verdict;
5. games that somebody joined and nobody played.

A played game is never shed. The store remembers that it has shed a game, so one that comes to life
after all is read again before it is ruled on.
"""

import logging
from collections.abc import Callable
from functools import partial

from engine import games
from engine.admission import Progress, Sorting
from engine.game import Filing
from workers.store import Store, StoreLost, archive, budget, races, shedding
from workers.store.archive import Filed, Loaded

log = logging.getLogger(__name__)

_BATCH = 20
_WORTH_A_SORT_BYTES = 16 * 1024
"""A sort loads a whole game, so smaller heaps of samples wait until no untaken game is left to shed."""
_LEAST_JUNK_BYTES = 2048


def tidy(store: Store, filed: Filed, now: float) -> None:
    for topic in dict.fromkeys(filed.overgrown):
        sort_topic(store, topic, now)
    if filed.needs_shedding:
        shed(store, now)


def sort_topic(store: Store, topic: str, now: float, *, is_short_of_room: bool = False) -> None:
    found = archive.snapshot(store, [topic])
    (stored,) = found.topics
    if not stored.is_known:  # Only its game could say what counts.
        shedding.shed(store, orphans=[topic])
        return
    crowd = archive.crowd_of(stored, found.policy, now, is_short_of_room=is_short_of_room)
    try:
        sorting = games.topic_type(topic).sort(crowd)
    except Exception:  # Our bug must neither lose an event nor stop the watcher.
        log.exception("sorting failed", extra={"topic": topic})
        sorting = Sorting(losses=stored.losses)
    ours = races.our_event_ids(store, topic, [each.event for each in stored.held])
    sorting.dropped = [event_id for event_id in sorting.dropped if event_id not in ours]
    sorting.bodies_dropped = [event_id for event_id in sorting.bodies_dropped if event_id not in ours]
    shedding.apply_sorting(store, stored, sorting, now, is_thorough=is_short_of_room)


def shed(store: Store, now: float) -> None:
    """Shed until there is room again, or nothing is left that may go."""
    shedding.shed(store, orphans=shedding.surplus_orphans(store))
    # Each round starts from the first step, as a flood may be bringing more of what is worth least.
    while budget.usage(store).is_short_of_room and any(shed_some(store, now) for shed_some in _STEPS):
        pass


def _shed_orphans(store: Store, now: float) -> bool:
    orphans = shedding.oldest_orphans(store, _BATCH)
    shedding.shed(store, orphans=orphans)
    return bool(orphans)


def _shed_samples(least_bytes: int, store: Store, now: float) -> bool:
    topic = shedding.take_junkiest_topic(store, least_bytes)
    if topic:
        sort_topic(store, topic, now, is_short_of_room=True)
    return topic is not None


def _shed_untaken_games(store: Store, now: float) -> bool:
    return _shed_games(store, "untaken", ("untaken",), now)


def _shed_bodies(store: Store, now: float) -> bool:
    ids = shedding.largest_bodies(store, _BATCH)
    shedding.shed(store, bodies=ids)
    return bool(ids)


def _shed_unplayed_games(store: Store, now: float) -> bool:
    return _shed_games(store, "unplayed", ("untaken", "taken"), now)


def _shed_games(store: Store, tier: shedding.GameTier, worthless: tuple[Progress, ...], now: float) -> bool:
    """The workers may be behind, so each game's own events say how far it got."""
    game_refs = shedding.first_games(store, tier, _BATCH)
    versions, openings = {}, []
    for game_ref in game_refs:
        loaded, progress = _progress_of(store, game_ref, now)
        if loaded and progress in worthless:
            versions[game_ref] = loaded.version
            openings += [
                held for held in loaded.held if Filing(game_ref, opens=True) in games.filings(held.event)
            ]
        else:
            shedding.spare_game(store, game_ref, unplayed_since=now if progress == "taken" else None)
    shedding.remember_late_openings(store, openings)
    shedding.shed(store, games=versions)
    return bool(game_refs)


def _progress_of(store: Store, game_ref: str, now: float) -> tuple[Loaded | None, Progress]:
    progress_of = games.topic_type(game_ref).progress
    try:
        loaded = archive.load(store, game_ref, now)
        if loaded and progress_of:
            return loaded, progress_of(games.topic_name(game_ref), loaded.evidence)
    except StoreLost:
        raise
    except Exception:
        log.exception("cannot tell whether a game was played", extra={"game": game_ref})
    return None, "played"


_STEPS: list[Callable[[Store, float], bool]] = [
    _shed_orphans,
    partial(_shed_samples, _WORTH_A_SORT_BYTES),
    _shed_untaken_games,
    partial(_shed_samples, _LEAST_JUNK_BYTES),
    _shed_bodies,
    _shed_unplayed_games,
]
