"""What our ruling says (G14, W4)."""

import math
from collections.abc import Iterator
from functools import cached_property

import msgspec

from engine import jsontext
from engine.bounds import json_size
from engine.events import Event
from engine.evidence import BEFORE_ALL, Evidence
from engine.gomoku.acceptance import find_acceptance
from engine.gomoku.offers import Offers
from engine.gomoku.protocol import ACCEPT, HASHTAG, MOVE_TIME_S, RESIGN, move_text
from engine.gomoku.record import Record
from engine.gomoku.replay import GomokuReplay
from engine.gomoku.seen_tags import seen_tag
from engine.gomoku.settlement import Settlement
from engine.gomoku.verdict import Verdict
from engine.gomoku.wording import describe

MAX_SEEN_TAG_BYTES = 56_000
"""strfry takes events of 64 KiB. The events that count in a full-board game need under 30,000 bytes."""


def draft(verdict: Verdict, evidence: Evidence, public_url: str | None) -> tuple[list[list[str]], str]:
    """The tags and content of the 4426 for a disputed match."""
    assert verdict.outcome and verdict.dispute
    tags = [
        ["t", HASHTAG],
        ["g", verdict.id],
        ["e", verdict.dispute.event],
        *(["p", player] for player in verdict.players),
        ["alt", f"Gomoku ruling: {describe(verdict.outcome)}"],
    ]
    if public_url:
        tags.append(["r", f"{public_url.rstrip('/')}/matches/{verdict.id}"])
    if verdict.events_alone:
        tags += _seen_tags(verdict.id, evidence)
    return tags, jsontext.dumps(verdict.outcome)


def _seen_tags(match_id: str, evidence: Evidence) -> list[list[str]]:
    """Tags from which the outcome follows, with no help from an event that they leave out."""
    challenge = next(event for event in evidence.events if event.id == match_id)
    replayed = _Replayed(challenge, evidence)  # The match is judged again, as a verdict lacks the moves' ids.
    deciding = replayed.deciding_events()
    listed = _as_many_as_fit([*deciding, *replayed.explaining_events()], evidence)
    # Part of a flood can mean something else than the whole. The deciding events alone have no rivals.
    if _Replayed(challenge, msgspec.structs.replace(evidence, events=listed)).finding != replayed.finding:
        listed = _as_many_as_fit(deciding, evidence)
    return [seen_tag(event.id, evidence) for event in listed]


def _as_many_as_fit(events: list[Event], evidence: Evidence) -> list[Event]:
    listed, room = [], MAX_SEEN_TAG_BYTES
    for event in {event.id: event for event in events}.values():
        room -= json_size(seen_tag(event.id, evidence)) + len(",")
        if room < 0:
            break
        listed.append(event)
    return listed


class _Replayed:
    """An accepted match, played through."""

    def __init__(self, challenge: Event, evidence: Evidence) -> None:
        self._seen = evidence.seen
        self._record = Record(challenge, evidence)
        acceptance = find_acceptance(self._record)
        assert acceptance, "a disputed match has two players"
        self._acceptance = acceptance
        self._replay = GomokuReplay(self._record, acceptance)
        self._settlement = Settlement(self._record, self._replay, evidence.dispute_wait_s)
        self.finding = (acceptance.id, self._replay.outcome, self._settlement.dispute)

    @cached_property
    def _offers(self) -> Offers:
        return Offers(self._record, self._acceptance)

    def deciding_events(self) -> list[Event]:
        """Those that counted, and the moves by which a claimant played on (G7), which need not have."""
        counted = [self._record.challenge, self._acceptance, *self._replay.deciding_events]
        return [*counted, *self._settlement.dispute_events, *self._waivers()]

    def explaining_events(self) -> list[Event]:
        """The rest of what was witnessed, with repeats. A rewrite follows the move that shows it up."""
        record, players = self._record, self._replay.players
        witnessed = [
            event
            for events in record.by_kind.values()
            for event in events
            if event.id in self._seen and (event.kind == ACCEPT or event.pubkey in players)
        ]
        witnessed.sort(key=lambda event: (self._seen[event.id], event.id))
        rewrite_ids = {ignored.id for ignored in record.ignored.values() if ignored.why == "rewrite"}
        rewrites = [event for event in witnessed if event.id in rewrite_ids]
        return [*record.answers.values(), *self._moves_after_resigning(rewrites), *rewrites, *witnessed]

    def _waivers(self) -> Iterator[Event]:
        """For each counted move that came after a claim, a move that answers it and so waives the claim."""
        record, counted, taken = self._record, self._replay.counted, set()
        clock_start = record.witness.time(self._acceptance)
        for ply, move in enumerate(counted, 1):
            claim = self._offers.claim_against(ply, clock_start + MOVE_TIME_S)
            clock_start = max(clock_start, move.time)
            taken.add(move.point)
            if claim and (move.time > claim.time or record.witness.seen(move.event) > claim.known_at):
                # The next counted move goes first, as it is listed anyway.
                answers = [*counted[ply : ply + 1], *self._offers.moves.get(ply + 1, ())]
                date = record.date_to_follow(move.event)
                waiving = [
                    each for each in answers if each.point not in taken and each.event.created_at >= date
                ]
                if waiving:
                    yield waiving[0].event

    def _moves_after_resigning(self, rewrites: list[Event]) -> list[Event]:
        """The moves, counted or not, that make resignations rewrites: those that were there first.

        A player's move is not needed if another, dated no earlier, was there before it.
        """
        witness, needed = self._record.witness, []
        moves = [move.event for offered in self._offers.moves.values() for move in offered]
        resignations = [event for event in rewrites if move_text(event) == RESIGN]
        for player in self._replay.players:
            dates = [event.created_at for event in resignations if event.pubkey == player]
            resigned_at = min(dates, default=math.inf)
            later = [move for move in moves if move.pubkey == player and move.created_at > resigned_at]
            first_there = math.inf
            for move in sorted(later, key=lambda move: (-move.created_at, witness.there_by(move), move.id)):
                if BEFORE_ALL < witness.there_by(move) < first_there:
                    first_there = witness.there_by(move)
                    needed.append(move)
        return needed
