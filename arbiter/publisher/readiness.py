"""Whether a due ruling may be signed. Absence needs proof: one unread move would make it wrong."""

from msgspec.structs import replace

from arbiter.publisher.case import Case, Cases, decision_of
from arbiter.publisher.relay_waits import RelayWaits, cannot_change_the_board, dense_relays
from engine.evidence import DAY_S
from engine.gomoku import pipeline
from engine.gomoku.losses import reason_to_withhold
from workers.store import Store, budget, coverage, outbox, ruling_schedule
from workers.store.coverage import RelayState, TopicInfo
from workers.store.messages import READ_REQUESTS, ReadRequest
from workers.store.ruling_schedule import Hold

QUIET_S = 10
"""A timeout waits until the counted moves have not changed for this long."""
STALE_AFTER_S = 7 * DAY_S
MAX_RULINGS = 3
_FRESH_FOR_S = 120


class Readiness:
    def __init__(self, store: Store, cases: Cases, started_at: float) -> None:
        self._store, self._cases, self._started_at = store, cases, started_at
        self._asked: dict[str, tuple[str | None, float]] = {}
        """By match, the decision that needs a fresh read, and since when."""
        self._waits = RelayWaits(store)

    def examine(self, game: str, now: float) -> Case | Hold | None:
        """The case if it may be ruled on now, or None if no ruling is due after all."""
        # Proof before events: every event behind a proof was stored before the proof was.
        relays = coverage.states(self._store)
        (topic,) = coverage.topic_infos(self._store, [game])
        case = self._cases.open(game, now)
        if case is None or case.verdict.ruling_due is None or case.verdict.ruling_due > now:
            return None
        return self._lasting_hold(case, now) or self._passing_hold(case, topic, relays, now) or case

    def _lasting_hold(self, case: Case, now: float) -> Hold | None:
        verdict, ours = case.verdict, outbox.signed(self._store, case.game)
        assert verdict.outcome and verdict.ruling_due
        reason = reason_to_withhold(verdict, case.evidence, case.losses)
        if now - verdict.ruling_due > STALE_AFTER_S and verdict.rulings and not ours:
            reason = "it was due over 7 days ago and already has a ruling, so it is left alone"
        elif len(ours) >= MAX_RULINGS and all(one.decision != decision_of(verdict) for one in ours):
            reason = f"we have signed {MAX_RULINGS} rulings on this match, which is our limit"
        return Hold(reason, is_withheld=True, until_version_after=case.version) if reason else None

    def _passing_hold(
        self, case: Case, topic: TopicInfo, relays: dict[str, RelayState], now: float
    ) -> Hold | None:
        verdict, judged = case.verdict, ruling_schedule.last_judged(self._store, case.game)
        assert verdict.outcome and verdict.ruling_due
        # A sort may have dropped a player's events as a stranger's, even since the proof was read.
        (latest,) = coverage.topic_infos(self._store, [case.game])
        if latest.crowded and not set(verdict.players) <= set(latest.members):
            return Hold("a worker to judge the latest events")
        topic = topic if latest.epoch == topic.epoch else replace(latest, read_at={})
        if verdict.outcome.reason == "timeout" and (
            judged.progress != pipeline.progress(verdict) or now - judged.progress_at < QUIET_S
        ):
            return Hold(f"{QUIET_S} s without a new move, as the ruling is a timeout")

        # An earlier publisher may have sent a ruling that Redis then lost. A read would find it.
        was_due_before_us = max(verdict.ruling_due, judged.due_since) <= self._started_at
        read_after = self._fresh_read_after(case, now) if _rests_on_absence(case) else 0
        read_after = max(read_after, self._started_at if was_due_before_us else 0)
        covering = {
            url for url, state in relays.items() if coverage.is_covered(topic, url, state, now, read_after)
        }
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
        READ_REQUESTS.send(self._store, ReadRequest(case.game, read_after, urgent=True))
        if budget.usage(self._store).is_reserve_spent:
            return Hold("room in the store, which is full and has turned away events of this match")
        dense = dense_relays(topic, relays, now)
        for url in awaited:
            if url in dense:  # A player can make this last, so it must not count as late. We go on reading.
                reason = f"one second of the match has more events than {url} will return"
                return Hold(f"{reason}, so the record may be incomplete", is_withheld=True)
        names = (url if relays[url].is_live(now) else f"{url} (not connected)" for url in awaited)
        return Hold(f"a complete read of the match from {', '.join(names) or 'the relays'}")

    def _fresh_read_after(self, case: Case, now: float) -> float:
        decision = decision_of(case.verdict)
        self._asked = {game: asked for game, asked in self._asked.items() if now - asked[1] < _FRESH_FOR_S}
        if self._asked.get(case.game, (None, 0))[0] != decision:
            self._asked[case.game] = decision, now
        return self._asked[case.game][1]


def _rests_on_absence(case: Case) -> bool:
    """A timeout is wrong if a move was missed, and a resignation's ply count and hash are too."""
    return case.verdict.outcome is not None and case.verdict.outcome.reason in ("timeout", "resign")
