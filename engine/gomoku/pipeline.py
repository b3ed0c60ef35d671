"""Gomoku's side of `engine.game.Game`. A match has one topic, `gomoku/<match id>`."""

from collections.abc import Sequence

from engine.events import Event, Filter, is_hex32
from engine.evidence import Evidence
from engine.game import Filing, Outline, TopicType
from engine.gomoku import rating
from engine.gomoku.judge import judge
from engine.gomoku.protocol import (
    ACCEPT,
    CHALLENGE,
    DISPUTE,
    MATCH_KINDS,
    MOVE,
    POINT_NUMBERS,
    RESIGN,
    RESULT,
    RULING,
    final_hash,
    is_challenge,
    move_text,
    ply_of,
)
from engine.gomoku.verdict import Verdict
from engine.profiles import profile_topic

NAME = "gomoku"
RATING = rating
STAGES = ((CHALLENGE,), (ACCEPT,), (MOVE, RESULT, DISPUTE, RULING))
ALERT_KINDS = (DISPUTE, RESULT)


def match_key(match_id: str) -> str:
    return f"{NAME}/{match_id}"


def match_filters(match_ids: Sequence[str]) -> list[Filter]:
    return [{"ids": list(match_ids)}, {"kinds": list(MATCH_KINDS), "#g": list(match_ids)}]


TOPIC_TYPES = {NAME: TopicType(match_filters)}


def filings(event: Event) -> list[Filing]:
    if event.kind in MATCH_KINDS:
        slot, decisive = _slot(event)
        match_ids = filter(is_hex32, event.tag_values("g"))
        return [Filing(match_key(match_id), slot, False, decisive) for match_id in match_ids]
    return [Filing(match_key(event.id), "challenge", opens=True)] if is_challenge(event) else []


def _slot(event: Event) -> tuple[str, bool]:
    if event.kind != MOVE:
        return str(event.kind), False
    text, ply = move_text(event), ply_of(event)
    if text == RESIGN:
        return RESIGN, True
    return (f"ply-{ply}", True) if ply and text in POINT_NUMBERS else (f"malformed-{ply}", False)


def further_topics(game_id: str, home: Sequence[Event]) -> list[str]:
    return []


def verdict(game_id: str, evidence: Evidence) -> Verdict | None:
    return judge(game_id, evidence)


def outline(verdict: Verdict) -> Outline:
    invited = [verdict.invited] if is_hex32(verdict.invited) else []
    return Outline(
        status=verdict.status,
        progress=progress(verdict),
        settled=verdict.settled_by in ("agreement", "ruling"),
        members=sorted({*verdict.players, *invited}),
        entry_filters=[] if verdict.invited else [_rival_acceptances(verdict)],
        next_look=verdict.deadline + 1 if verdict.deadline and verdict.status == "playing" else None,
        lists=_lists(verdict),
        listed_at=verdict.opened_at,
        lookups=[profile_topic(player) for player in verdict.players],
        ruling_due=verdict.ruling_due,
        disputer=verdict.dispute.by if verdict.dispute else None,
        ruled_by=next((ruling.author for ruling in verdict.rulings if ruling.id == verdict.ruling), None),
    )


def progress(verdict: Verdict) -> str:
    """Changes with the counted moves."""
    return final_hash(verdict.moves)[:16]


def _rival_acceptances(verdict: Verdict) -> Filter:
    wanted: Filter = {"kinds": [ACCEPT], "#g": [verdict.id], "since": verdict.opened_at}
    return wanted if verdict.accepted_at is None else {**wanted, "until": verdict.accepted_at}


def _lists(verdict: Verdict) -> list[str]:
    names = ["matches", "disputes"] if verdict.claimed or verdict.dispute else ["matches"]
    by_player = ["", *(f"/player/{player}" for player in verdict.players)]
    accepted = ["matches/accepted"] if verdict.second else []
    return accepted + [
        name + player + status
        for name in names
        for player in by_player
        for status in ("", f"/status/{verdict.status}")
    ]
