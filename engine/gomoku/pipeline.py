"""Gomoku's side of `engine.game.GameType`.

| Topic | Holds |
| --- | --- |
| `gomoku/<match id>` | the match |
| `deletions/<key>` | a player's requests to delete, once it has signed two versions of a ply (W5) |
"""

from collections.abc import Callable, Container, Sequence
from typing import TypeVar

from msgspec.structs import replace

from engine.events import DELETION, Event, Filter, is_hex32
from engine.evidence import Evidence
from engine.game import ANYBODY, Filing, InboxPlace, NarrowRead, Outline, ProfileNames, Quota, TopicType
from engine.gomoku import race_lists, rating, selection
from engine.gomoku.abridging import abridge
from engine.gomoku.inbox import inbox as inbox
from engine.gomoku.judge import judge
from engine.gomoku.protocol import (
    ACCEPT,
    CHALLENGE,
    DISPUTE,
    MATCH_KINDS,
    MOVE,
    RESULT,
    RULING,
    final_hash,
    is_challenge,
)
from engine.gomoku.stones import Detector, confirm_five
from engine.gomoku.verdict import Verdict
from engine.profiles import profile_topic

NAME = "gomoku"
RATING = rating
STAGES = ((CHALLENGE,), (ACCEPT,), (MOVE, RESULT, DISPUTE, RULING))
ALERT_KINDS = (DISPUTE, RESULT, RULING)
MAX_IGNORED, MAX_GRADED = 200, 50

_STRANGERS_REASONS = ("not-a-player", "not-invited")
_SHARED_LISTS = ["matches", "matches/status/open"]

Item = TypeVar("Item")


def match_ref(match_id: str) -> str:
    return f"{NAME}/{match_id}"


def match_filters(match_ids: Sequence[str]) -> list[Filter]:
    return [{"ids": list(match_ids)}, {"kinds": list(MATCH_KINDS), "#g": list(match_ids)}]


def deletions_topic(pubkey: str) -> str:
    return f"deletions/{pubkey}"


def deletion_filters(pubkeys: Sequence[str]) -> list[Filter]:
    return [{"kinds": [DELETION], "authors": list(pubkeys)}]


TOPIC_TYPES = {
    NAME: TopicType(
        match_filters, select=selection.select, abridge=abridge, narrow_read=selection.narrow_read
    ),
    "deletions": TopicType(
        deletion_filters,
        broadcast=False,
        pushed=True,
        select=selection.select_deletions,
        narrow_read=lambda pubkey, _: NarrowRead([pubkey]),
    ),
}


def filings(event: Event) -> list[Filing]:
    if event.kind in MATCH_KINDS:
        return [Filing(match_ref(match_id)) for match_id in event.tag_values("g") if is_hex32(match_id)]
    if event.kind == DELETION:
        return [Filing(deletions_topic(event.pubkey))]
    return [Filing(match_ref(event.id), opens=True)] if is_challenge(event) else []


def further_topics(game_id: str, home: Sequence[Event]) -> list[str]:
    return [deletions_topic(pubkey) for pubkey in selection.signers_of_two_versions(home)]


def verdict(game_id: str, evidence: Evidence, *, compiled: bool = False) -> Verdict | None:
    if not compiled:
        return judge(game_id, evidence)
    found = judge(game_id, evidence, _compiled_detector())
    # The publisher checks each five that is found, but would never hear of one that was missed.
    if found and found.dispute and not found.outcome:
        confirm_five(found.moves, ends_in_five=False)
    return found


def warm_up() -> None:
    _compiled_detector()().place(0, 0)


def _compiled_detector() -> type[Detector]:
    from engine.gomoku.board import CompiledStones  # Only the workers pay for loading numba.

    return CompiledStones


def for_store(verdict: Verdict, *, is_cut: bool, unread: Container[str]) -> Verdict:
    """Anyone can lengthen three of its lists, so they are cut. What the players signed goes last."""
    players = verdict.players
    suspects = {
        each for each in players if (each in unread or ANYBODY in unread) and not verdict.has_lost(each)
    }
    is_in_doubt = verdict.outcome is not None and bool(suspects - verdict.outsigned)
    results = _first(verdict.results, MAX_GRADED, lambda result: result.author not in players)
    rulings = _first(verdict.rulings, MAX_GRADED, lambda ruling: ruling.id != verdict.ruling)
    ignored = _first(verdict.ignored, MAX_IGNORED, lambda ignored: ignored.why in _STRANGERS_REASONS)
    listed = len(verdict.results) + len(verdict.rulings) + len(verdict.ignored)
    omitted = listed - len(results) - len(rulings) - len(ignored)
    return replace(
        verdict,
        results=results,
        rulings=rulings,
        ignored=ignored,
        omitted=omitted,
        outcome_in_doubt=is_in_doubt,
        result_content=None if is_in_doubt else verdict.result_content,
    )


def _first(items: list[Item], limit: int, is_dispensable: Callable[[Item], bool]) -> list[Item]:
    """At most `limit` of the items, in their order."""
    if len(items) <= limit:
        return items
    kept = set(sorted(items, key=is_dispensable)[:limit])
    return [item for item in items if item in kept]


def outline(verdict: Verdict) -> Outline:
    invited = [verdict.invited] if is_hex32(verdict.invited) else []
    graded = [*verdict.results, *verdict.rulings]
    lists, quota = _lists(verdict) + race_lists.lists(verdict), None
    if verdict.status == "open":
        lists += [f"matches/invited/{pubkey}" for pubkey in invited]
        quota = Quota(f"matches/player/{verdict.first}/status/open", _SHARED_LISTS)
        lists = [name for name in lists if name not in _SHARED_LISTS]
    of_disputes = [name for name in lists if name.startswith(("disputes", race_lists.RACES))]
    return Outline(
        status=verdict.status,
        progress=progress(verdict),
        settled=verdict.settled_by in ("agreement", "ruling") and not verdict.contested,
        is_played=bool(verdict.moves or verdict.outcome),
        members=sorted({*verdict.players, *invited}),
        judge_at=verdict.deadline + 1 if verdict.deadline and verdict.status == "playing" else None,
        lists=lists,
        quota=quota,
        listed_at=verdict.opened_at,
        listed_apart=dict.fromkeys(of_disputes, _disputed_at(verdict)),
        inbox_places=_inbox_places(verdict),
        lookups=list(map(profile_topic, dict.fromkeys(verdict.players + race_lists.named_arbiters(verdict)))),
        shown_pubkeys=[*verdict.players, *invited, *(each.author for each in graded)],
        ruling_due=verdict.rules_at,
        disputer=verdict.dispute.by if verdict.dispute else None,
        race=f"{len(verdict.rulings)} {verdict.ruling}" if race_lists.RACES in lists else None,
        ruling=verdict.ruling,
        ruled_by=next((ruling.author for ruling in verdict.rulings if ruling.id == verdict.ruling), None),
    )


def opener(verdict: Verdict) -> str:
    return verdict.first


def without_words_of(verdict: Verdict, hidden: Container[str], names_of: ProfileNames) -> Verdict:
    """A match has no names or speeches, but a challenger can write anything where the invitee belongs."""
    if verdict.first in hidden and verdict.invited and not is_hex32(verdict.invited):
        return replace(verdict, invited="hidden")
    return verdict


def progress(verdict: Verdict) -> str:
    """Changes with the counted moves."""
    return final_hash(verdict.moves)[:16]


def _inbox_places(verdict: Verdict) -> list[InboxPlace]:
    """A player has signed for each match that it plays, but anyone can send any number of invitations."""
    if verdict.second:
        joined_at = verdict.accepted_at or verdict.opened_at
        return [InboxPlace(player, verdict.id, joined_at) for player in verdict.players]
    if is_hex32(verdict.invited):
        return [InboxPlace(verdict.invited, verdict.first, verdict.opened_at, rank=-verdict.opened_at)]
    return []


def _disputed_at(verdict: Verdict) -> int:
    """The time of the dispute, or else of the latest timeout claim."""
    if verdict.dispute:
        return verdict.dispute.since
    if verdict.timeout:
        return verdict.timeout.claimed_at
    return max((claim.time for claim in verdict.failed_claims), default=verdict.opened_at)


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
