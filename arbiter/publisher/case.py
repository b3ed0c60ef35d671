"""A match, judged afresh from everything stored. The publisher signs and sends on nothing older."""

from typing import NamedTuple

from engine.evidence import Evidence
from engine.gomoku import ruling
from engine.gomoku.judge import judge
from engine.gomoku.pipeline import NAME
from engine.gomoku.verdict import Verdict
from workers.store import Store, selecting
from workers.store.judging import HEAVY_EVENTS


class Case(NamedTuple):
    game: str
    version: int
    evidence: Evidence
    verdict: Verdict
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


def is_heavy(store: Store, game_ref: str) -> bool:
    """Judging it would hold up the publisher's loop, which also renews its lock."""
    return selecting.size(store, game_ref).events > HEAVY_EVENTS


class Cases:
    """A verdict depends only on the match's version and the second, so the last one may serve again."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._last: Case | None = None

    def open(self, game: str, now: float) -> Case | None:
        last = self._last
        is_recent = last and (last.game, last.evidence.now) == (game, int(now))
        if not (last and is_recent and last.version == selecting.size(self._store, game).version):
            self._last = self._judge(game, now)
        return self._last

    def _judge(self, game: str, now: float) -> Case | None:
        name, _, match_id = game.partition("/")
        loaded = selecting.load(self._store, game, now) if name == NAME else None
        verdict = judge(match_id, loaded.evidence) if loaded else None
        return Case(game, loaded.version, loaded.evidence, verdict) if loaded and verdict else None
