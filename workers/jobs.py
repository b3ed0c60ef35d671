"""The job that RQ runs. It carries only each `game_ref`, so running one twice or late does no harm."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from engine import games, jsontext
from engine.dates import utc
from workers.store import Store, StoreLost, coverage, inboxes, judging, selecting
from workers.store.judging import JudgedGame, News

log = logging.getLogger(__name__)

_SOONEST_RECHECK_S, _LATEST_RECHECK_S = 3, 600
_GAMES_A_TRANSACTION = 10
"""Fewer transactions are quicker, but a ruling may have to wait for one."""


def warm_up() -> None:
    """Load the compiled detector. Workers that are forked afterwards share it."""
    for game_type in games.GAMES.values():
        game_type.warm_up()


def judge_games(store: Store, game_refs: list[str], clock: Callable[[], float]) -> News:
    """Judge each game. One that fails is tried again later, and holds up no other."""
    news, judged = News(), list[JudgedGame]()
    for place, game_ref in enumerate(game_refs, 1):
        with _containing_faults(store, game_ref):
            judged += filter(None, [judge_game(store, game_ref, clock())])
        if judged and (len(judged) == _GAMES_A_TRANSACTION or place == len(game_refs)):
            _write(store, judged, clock(), news)
            judged = []
    return news


def _write(store: Store, judged: list[JudgedGame], now: float, news: News) -> None:
    """If the batch fails, its games are taken again one by one."""
    with _containing_faults(store, judged[0].game if len(judged) == 1 else None):
        written = judging.write_verdicts(store, judged, now)
        news.due += written.due
        news.to_read += written.to_read
        for game_ref, due in written.disputed.items():
            log.info(
                "a dispute has arrived", extra={"game": game_ref, "ruling_due": utc(due) if due else "no"}
            )


@contextmanager
def _containing_faults(store: Store, game_ref: str | None) -> Iterator[None]:
    """An exception is never a verdict: our bug must not look like cheating."""
    try:
        yield
    except StoreLost:
        raise
    except Exception as error:
        log.exception("judging failed", extra={"game": game_ref})
        if game_ref:
            judging.note_failure(store, game_ref, type(error).__name__)


def _recheck_in_s(store: Store, now: float) -> float:
    """Less often, the longer the relays that we can read have been waiting for the rest."""
    states = coverage.states(store).values()
    missed_at = min((state.heard_at for state in states if not state.is_caught_up(now)), default=now)
    since = max(missed_at, *(state.readable_since for state in states))
    return min(max((now - since) / 4, _SOONEST_RECHECK_S), _LATEST_RECHECK_S)


def judge_game(store: Store, game_ref: str, now: float) -> JudgedGame | None:
    loaded = selecting.load(store, game_ref, now)
    if loaded is None:
        return None
    game_type, game_id = games.split_ref(game_ref)
    verdict = game_type.verdict(game_id, loaded.evidence, compiled=True)
    outline = held_back = None
    if verdict:
        hold_back = games.topic_type(game_ref).hold_back
        held_back = hold_back(verdict, lambda: coverage.all_read_until(store, now)) if hold_back else None
        verdict = held_back or verdict
        verdict = game_type.for_store(verdict, is_cut=loaded.is_cut, unread=loaded.unread)
        outline = game_type.outline(verdict)
    changes_at = [loaded.evidence.next_change(), outline.judge_at if outline else None]
    changes_at += [int(now + _recheck_in_s(store, now))] if held_back else []
    places = outline.inbox_places if outline else []
    entries = inboxes.entries(game_type, verdict, places, int(now), loaded.evidence.dispute_wait_s)
    return JudgedGame(
        game=game_ref,
        number=loaded.number,
        version=loaded.version,
        now=now,
        judge_at=min(filter(None, changes_at), default=None),
        verdict=jsontext.dumps(verdict),
        outline=outline,
        further_topics=loaded.further_topics,
        disclosure=loaded.disclosure,
        events=len(loaded.held),
        inbox_entries=list(entries),
        dispute_wait_s=loaded.evidence.dispute_wait_s,
    )
