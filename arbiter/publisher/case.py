"""A match, judged afresh from everything stored. The publisher signs and sends on nothing older."""

from typing import NamedTuple

from engine.evidence import Evidence
from engine.gomoku.judge import judge
from engine.gomoku.verdict import Verdict
from workers import archive
from workers.store import Store


class Case(NamedTuple):
    game: str
    version: int
    evidence: Evidence
    verdict: Verdict


def open_case(store: Store, game: str, now: float) -> Case | None:
    loaded = archive.load(store, game, now)
    verdict = judge(game.partition("/")[2], loaded.evidence) if loaded else None
    return Case(game, loaded.version, loaded.evidence, verdict) if loaded and verdict else None
