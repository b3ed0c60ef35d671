"""A match, judged afresh from everything stored. The publisher signs and sends on nothing older."""

from typing import NamedTuple

from msgspec.structs import replace

from engine.evidence import Evidence
from engine.gomoku import ruling
from engine.gomoku.judge import judge
from engine.gomoku.pipeline import NAME
from engine.gomoku.verdict import Graded, Verdict
from workers.store import Store, selecting
from workers.store.judging import HEAVY_EVENTS


class Case(NamedTuple):
    game: str
    version: int
    evidence: Evidence
    verdict: Verdict
    """See `reopened`."""
    further_topics: list[str]
    rival_id: str | None
    """Of a correct ruling that is dated in the running second. Ours must have a lower one."""
    earlier_rulings: int = 0
    """How many we had signed on the match before its evidence was read."""


class Draft(NamedTuple):
    """A ruling but for its date, nonce and signature."""

    case: Case
    tags: list[list[str]]
    content: str


def draft_of(case: Case, public_url: str | None) -> Draft:
    return Draft(case, *ruling.draft(case.verdict, case.evidence, public_url))


def decision_of(verdict: Verdict) -> str | None:
    """What a ruling on this verdict would say, and when it is due. The outbox holds one for each."""
    if verdict.outcome is None or verdict.ruling_due is None:
        return None
    return " ".join(map(str, (*verdict.outcome.statement, verdict.ruling_due)))


def settling_ruling(verdict: Verdict) -> Graded | None:
    return next((each for each in verdict.rulings if each.id == verdict.ruling), None)


def reopened(verdict: Verdict, second: int) -> Verdict:
    """With its ruling still due, if one of ours dated `second` could come before the one that settled it."""
    settling = settling_ruling(verdict)
    if verdict.dispute and settling and ruling.rival_to_beat(verdict, max(second, settling.time)):
        return replace(verdict, ruling_due=verdict.dispute.due)
    return verdict


def is_heavy(store: Store, game_ref: str) -> bool:
    """Judging it would hold up the publisher's loop, which also renews its lock."""
    return selecting.size(store, game_ref).events > HEAVY_EVENTS


class Cases:
    """A verdict depends only on the match's events and the second, so the last one may serve again."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._last: Case | None = None
        self._log_end = 0

    def open(self, game: str, now: float) -> Case | None:
        last = self._last
        is_recent = last and (last.game, last.evidence.now) == (game, int(now))
        if not (last and is_recent and self._has_same_events(last)):
            self._log_end = self._store.counter("event numbers")
            self._last = self._judge(game, now)
        return self._last

    def _has_same_events(self, case: Case) -> bool:
        """An event of a further topic may have come without raising the version."""
        if case.further_topics and self._log_end != self._store.counter("event numbers"):
            return False
        return case.version == selecting.size(self._store, case.game).version

    def _judge(self, game: str, now: float) -> Case | None:
        name, _, match_id = game.partition("/")
        loaded = selecting.load(self._store, game, now) if name == NAME else None
        verdict = judge(match_id, loaded.evidence) if loaded else None
        if loaded is None or verdict is None:
            return None
        rival = ruling.rival_to_beat(verdict, int(now))
        rival_id = rival.id if rival and rival.author != self._store.meta("pubkey") else None
        verdict = reopened(verdict, int(now)) if rival_id else verdict
        return Case(game, loaded.version, loaded.evidence, verdict, loaded.further_topics, rival_id)
