"""The Gomoku judge: a pure function from evidence to a verdict.

record      the match's events, in order           E2 to E4, W1
acceptance  who the second player is               G2
offers      moves, resignations and claims         G3, G5, G7
replay      which of them count, and the outcome   G3 to G8
settlement  agreement, dispute and rulings         G10 to G13
forks       which of the readings stands           W5, W6
"""

from engine import jsontext
from engine.evidence import Evidence
from engine.gomoku.forks import Reading, Readings
from engine.gomoku.protocol import (
    ACCEPT,
    DISPUTE,
    RESULT,
    asks_for_no_rating,
    claims_timeout,
    invitee,
    is_challenge,
)
from engine.gomoku.record import Record
from engine.gomoku.replay import GomokuReplay
from engine.gomoku.settlement import Settlement
from engine.gomoku.stones import Detector, Stones
from engine.gomoku.timeouts import explain_attempts, explain_claims
from engine.gomoku.verdict import EventsAlone, Timeout, Turn, Verdict
from engine.gomoku.wording import summarise


def judge(match_id: str, evidence: Evidence, detector: type[Detector] = Stones) -> Verdict | None:
    """The verdict on a match, or None if the evidence holds no Gomoku challenge with this id."""
    challenge = next((event for event in evidence.events if event.id == match_id), None)
    if challenge is None or not is_challenge(challenge) or evidence.is_far_future(challenge):
        return None
    readings = Readings(challenge, evidence, detector)
    verdict = _describe(readings.standing.record if readings.standing else readings.record, readings.standing)
    verdict.fork, verdict.forker = readings.describe_fork(), readings.forker
    verdict.ruling_deferred_until = readings.deferred_until
    if readings.contested:
        assert verdict.fork
        verdict.contested, verdict.ruling_due = True, None
        if verdict.fork.type != "seat":  # To sign it could be to sign a defeat that never happened.
            verdict.result_content = None
    if verdict.second and any(reading.rule.startswith("W") for reading in verdict.readings):
        by_dates = readings.reading("dates")
        if (by_dates.settlement.outcome, by_dates.players[1]) != (verdict.outcome, verdict.second):
            alone = _describe(by_dates.record, by_dates)
            verdict.events_alone = EventsAlone(alone.status, alone.second, alone.outcome)
    verdict.summary = summarise(verdict)
    return verdict


def _describe(record: Record, reading: Reading | None) -> Verdict:
    challenge = record.challenge
    verdict = Verdict(
        id=challenge.id,
        status="open",
        first=challenge.pubkey,
        invited=invitee(challenge),
        opened_at=challenge.created_at,
        unrated=asks_for_no_rating(challenge),
    )
    if reading:
        verdict.second, verdict.accepted_at = reading.acceptance.pubkey, reading.acceptance.created_at
        _add_play(verdict, record, reading.replay)
        _add_settlement(verdict, reading.replay, reading.settlement)
        _add_status(verdict, record, reading.replay)
    claims = record.by_kind[RESULT] + record.by_kind[DISPUTE]
    verdict.claimed = any(event.pubkey in verdict.players and claims_timeout(event) for event in claims)
    _note_late_events(verdict, record)
    verdict.ignored = sorted(record.ignored.values(), key=lambda ignored: ignored.id)
    verdict.readings = sorted(record.readings, key=lambda reading: (reading.rule, reading.note))
    return verdict


def _add_play(verdict: Verdict, record: Record, replay: GomokuReplay) -> None:
    verdict.moves = replay.moves
    verdict.move_times = [move.time for move in replay.counted]
    verdict.winning_line = replay.winning_line
    verdict.failed_claims = explain_claims(record, replay)
    if replay.claim is None:
        return
    verdict.timeout = Timeout(
        player=replay.on_turn,
        ply=replay.ply,
        clock_start=replay.clock_start,
        deadline=replay.deadline,
        claim=replay.claim.event.id,
        claimed_at=replay.claim.time,
        attempts=explain_attempts(record, replay),
    )


def _add_settlement(verdict: Verdict, replay: GomokuReplay, settlement: Settlement) -> None:
    verdict.outcome, verdict.ended_at = settlement.outcome, replay.ended_at
    verdict.dispute = settlement.dispute
    verdict.results, verdict.rulings = settlement.results, settlement.rulings
    if verdict.outcome:
        verdict.result_content = jsontext.dumps(verdict.outcome)
    ruling = next((ruling for ruling in verdict.rulings if ruling.grade == "right"), None)
    if settlement.agreement:
        verdict.settled_by = "agreement"
        if settlement.outcome is not replay.outcome:
            verdict.ended_at, verdict.winning_line, verdict.timeout = settlement.agreement.time, None, None
    elif ruling:
        verdict.settled_by, verdict.ruling = "ruling", ruling.id
    elif replay.claim and verdict.dispute is None:
        verdict.settled_by = "timeout"


def _add_status(verdict: Verdict, record: Record, replay: GomokuReplay) -> None:
    if verdict.settled_by:
        verdict.status = "final"
    elif verdict.outcome and verdict.dispute:
        verdict.status, verdict.ruling_due = "disputed", verdict.dispute.due
    elif verdict.outcome:
        verdict.status = "ended"
    elif replay.has_hole:
        verdict.status = "incomplete"
    else:
        verdict.status = "playing" if record.now <= replay.deadline else "overdue"
        verdict.deadline = replay.deadline
        # Without W3's allowance, so that the date also suits a judge that witnessed nothing.
        earliest_date = max(event.created_at for event, _ in replay.dates_to_follow())
        verdict.turn = Turn(replay.on_turn, replay.ply, earliest_date, replay.deadline)


def _note_late_events(verdict: Verdict, record: Record) -> None:
    players = verdict.players
    for kind, events in record.by_kind.items():
        mattering = (event for event in events if kind == ACCEPT or event.pubkey in players)
        if any(record.witness.time(event) != event.created_at for event in mattering):
            record.rely_on("W1", "An event seen long after its date counts from when it was seen.")
