"""Whether a due ruling may be signed. Absence needs proof: one unread move would make it wrong.

A player can put more of its own events in one second than a relay will return, and some may then be hidden
from us. That must not save it from defeat. So the rest of the record is enough if the *other* player has
signed the outcome that it gives: whatever is hidden, that is the game which this player saw. Only a win that
the flooder claims alone is withheld.

A player who signed two versions of a ply may have deleted one (W5), so its deletions are read too. They are
pushed to us only for some keys, so that read must be fresh.
"""

import logging
from collections.abc import Callable
from typing import NamedTuple

from arbiter.publisher.case import Case, Cases, decision_of, reopened
from arbiter.publisher.relay_waits import RelayWaits, cannot_change_the_board
from engine import jsontext
from engine.evidence import DAY_S
from engine.game import ANYBODY, DetectorsDiffer
from engine.gomoku import pipeline
from engine.gomoku.stones import confirm_five
from engine.gomoku.verdict import Verdict
from workers.bus import ReadRequest
from workers.store import Store, coverage, judging, outbox, room, ruling_schedule, verdicts
from workers.store.coverage import RelayState, TopicInfo
from workers.store.ruling_schedule import Hold

log = logging.getLogger(__name__)

QUIET_S = 10
"""A timeout waits until the counted moves have not changed for this long."""
_STALE_AFTER_S = 7 * DAY_S
"""So that a first start does not flood the relays with rulings on what others have long since answered."""
_FRESH_FOR_S = 120


class _FreshRead(NamedTuple):
    """What a decision on one match has asked of the relays."""

    decision: str | None
    further_topics: list[str]
    asked_at: float
    after: float
    """By the watcher's clock."""


class Readiness:
    def __init__(
        self, store: Store, cases: Cases, request_read: Callable[[ReadRequest], None], started_at: float
    ) -> None:
        self._store, self._cases, self._request_read, self._started_at = (
            store,
            cases,
            request_read,
            started_at,
        )
        self._asked: dict[str, _FreshRead] = {}
        self._waits = RelayWaits(store)

    def examine(self, game: str, now: float) -> Case | Hold | None:
        """The case if it may be ruled on now, or None if no ruling is due after all."""
        # The evidence is read last: it then has every event behind the proof, and behind our earlier rulings.
        relays = coverage.states(self._store)
        topic = coverage.topic_infos(self._store, [game])[game]
        asked = self._asked.get(game)
        further = (
            coverage.topic_infos(self._store, asked.further_topics) if asked and asked.further_topics else {}
        )
        ours = outbox.signed(self._store, game)
        case = self._cases.open(game, now)
        if case is None:
            return None
        hold = self._without_second_opinion(case, now)
        if hold or case.verdict.rules_at is None or case.verdict.rules_at > now:
            return hold
        hold = _lasting_hold(case, topic, bool(ours), now) or self._passing_hold(case, topic, relays, now)
        hold = hold or self._deletions_hold(case, further, relays, now)
        return hold or case._replace(earlier_rulings=len(ours))

    def _without_second_opinion(self, case: Case, now: float) -> Hold | None:
        """A worker must have come to the same decision, with the other detector."""
        stored = verdicts.get(self._store, case.game)
        workers = jsontext.loads_as(stored.json, Verdict) if stored else None
        if workers and case.verdict.ruling_due:
            workers = reopened(workers, case.evidence.now)
        try:
            if workers and workers.ruling_due:
                confirm_five(workers.moves, ends_in_five=workers.winning_line is not None)
        except DetectorsDiffer as error:
            log.error("the two detectors differ, so nothing is signed", extra={"game": case.game})
            judging.note_failure(self._store, case.game, DetectorsDiffer.__name__)
            return Hold(str(error), is_withheld=True, until_version_after=case.version)
        if workers and decision_of(workers) == decision_of(case.verdict):
            return None
        if ruling_schedule.last_judged(self._store, case.game).version == case.version:
            judging.judge_again(self._store, case.game, now)  # No job is on its way.
        return Hold("a worker to judge the latest events")

    def _passing_hold(
        self, case: Case, topic: TopicInfo, relays: dict[str, RelayState], now: float
    ) -> Hold | None:
        verdict, judged = case.verdict, ruling_schedule.last_judged(self._store, case.game)
        assert verdict.outcome and verdict.ruling_due
        if verdict.outcome.reason == "timeout" and (
            judged.progress != pipeline.progress(verdict) or abs(now - judged.progress_at) < QUIET_S
        ):
            return Hold(f"{QUIET_S} s without a new move, as the ruling is a timeout")

        # A store that was restored from a backup may lack a ruling of ours. A read would find it.
        was_due_before_us = max(verdict.ruling_due, judged.due_since) <= self._started_at
        read_after = self._fresh_read(case, relays, now).after if _rests_on_absence(case) else 0
        read_after = max(read_after, self._started_at if was_due_before_us else 0)
        excused = verdict.outsigned
        covering = set()
        for url, state in relays.items():
            read_at = max(topic.own_read_at(url, verdict.players, excused), topic.history_at(state))
            if coverage.is_covered(read_at, state, now, read_after):
                covering.add(url)
        awaited = self._waits.awaited(case, topic, relays, covering, now)
        may_hold_our_ruling = was_due_before_us and now - self._started_at < coverage.GRACE_S
        if awaited and covering and not may_hold_our_ruling and self._store.policy().witness:
            awaited = [
                url
                for url in awaited
                if relays[url].is_live(now) or not cannot_change_the_board(case, topic, url, relays[url])
            ]
        if relays and not awaited:
            return None
        self._request_read(ReadRequest(case.game, read_after, urgent=True))
        if room.usage(self._store).is_full:
            return Hold("room in the store, which is full, so that the relays can be read again")
        for url in awaited:
            # A player can make this last, so it must not count as late. We go on reading.
            if relays[url].is_live(now) and set(topic.dense_signers(url, verdict.players)) - excused:
                reason = f"a player has more events in one second than {url} will return"
                return Hold(f"{reason}, and its opponent has not signed this outcome", is_withheld=True)
        names = (url if relays[url].is_live(now) else f"{url} (not connected)" for url in awaited)
        return Hold(f"a complete read of the match from {', '.join(names) or 'the relays'}")

    def _deletions_hold(
        self, case: Case, topics_read: dict[str, TopicInfo], relays: dict[str, RelayState], now: float
    ) -> Hold | None:
        """A relay that will not finish this read holds up no ruling for long, and no flood saves a defeat."""
        verdict = case.verdict
        for player in verdict.players:
            name = pipeline.deletions_topic(player)
            if name not in case.further_topics:
                continue
            assert verdict.outcome
            asked, topic = self._fresh_read(case, relays, now), topics_read.get(name, TopicInfo(0))
            gains_nothing = player in verdict.outsigned or verdict.has_lost(player)
            excused = [player] if gains_nothing else []
            read = {
                url
                for url, state in relays.items()
                if "deletions" in state.withheld
                or coverage.is_covered(topic.own_read_at(url, [player], excused), state, now, asked.after)
            }
            unread = sorted(relays.keys() - read - coverage.left_out(relays, now))
            has_waited = now - asked.asked_at >= coverage.STALLED_AFTER_S
            if unread and not (has_waited and (gains_nothing or 2 * len(read) >= len(relays))):
                self._request_read(ReadRequest(name, asked.after, urgent=True))
                if has_waited and any(topic.dense_signers(url, [player]) for url in unread):
                    reason = "a player who signed two versions of a ply has more deletions than can be read"
                    return Hold(f"{reason}, and its opponent has not signed this outcome", is_withheld=True)
                return Hold(f"a complete read of a player's deletions from {', '.join(unread)}")
        return None

    def _fresh_read(self, case: Case, relays: dict[str, RelayState], now: float) -> _FreshRead:
        self._asked = {game: each for game, each in self._asked.items() if now - each.asked_at < _FRESH_FOR_S}
        wanted = decision_of(case.verdict), case.further_topics
        asked = self._asked.get(case.game)
        if asked is None or (asked.decision, asked.further_topics) != wanted:
            # If the system's clock has been set back, the watcher's is ahead of it.
            after = max([now, *(state.saved_at + 0.001 for state in relays.values() if state.saved_at > now)])
            asked = self._asked[case.game] = _FreshRead(*wanted, now, after)
        return asked


def _lasting_hold(case: Case, topic: TopicInfo, has_ours: bool, now: float) -> Hold | None:
    verdict, evidence = case.verdict, case.evidence
    assert verdict.rules_at
    lost_from = set(verdict.players if ANYBODY in topic.lost_from else topic.lost_from)
    found_at = evidence.arrived.get(verdict.id) or evidence.seen.get(verdict.id) or now
    if found_at - verdict.rules_at > _STALE_AFTER_S and verdict.rulings and not has_ours:
        reason = "it was due over 7 days before we found it, and already has a ruling, so it is left alone"
    elif lost_from.intersection(verdict.players) - verdict.outsigned:
        reason = "an earlier store lost events that could count, so the record may be incomplete"
    else:
        return None
    return Hold(reason, is_withheld=True, until_version_after=case.version)


def _rests_on_absence(case: Case) -> bool:
    """A timeout is wrong if a move was missed, and a resignation's ply count and hash are too."""
    return case.verdict.outcome is not None and case.verdict.outcome.reason in ("timeout", "resign")
