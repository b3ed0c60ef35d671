"""Which relays a ruling waits for, and giving up on one that keeps it waiting.

The watcher sees the faults that end a connection. But a relay can also answer every request and never
finish, with endless pages of events that it signs itself. That looks like an honest, long read, so we go
by comparison: the clock runs only while at least half of the relays have already covered the match.

A loser gains from having an honest relay left out, and can make disputed matches at will. So a stall on one
match does not excuse a dense second in another, and time in line behind other large matches is not idle.
"""

from collections import Counter
from collections.abc import Mapping

from msgspec import Struct

from arbiter.publisher.case import Case
from engine.evidence import BEFORE_ALL, TOLERANCE_S
from engine.gomoku.protocol import ACCEPT, MOVE
from workers.store import Store, coverage
from workers.store.coverage import LEFT_OUT_AFTER_S, RelayState, Stall, TopicInfo

_LONGEST_IDLE_S = 24  # With the other relays' reads before it, a liar costs a ruling under 30 s.
_LONGEST_STEP_S = 5  # Each examination asks for the read again, so a long pause between two is our fault.
_A_STRANGER = "0" * 64


class _Wait(Struct):
    """One ruling's wait for one relay."""

    examined_at: float
    total_s: float = 0
    idle_s: float = 0
    """While the relay was up, and `progress` did not change."""
    progress: tuple[int, int] | None = None


class RelayWaits:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._waits: dict[tuple[str, str], _Wait] = {}
        self._large_reads: Counter[str] = Counter()
        """By relay, the waits for a large match that it has ended. It reads those one at a time."""
        self._pruned_at = 0.0

    def awaited(
        self, case: Case, topic: TopicInfo, relays: Mapping[str, RelayState], covering: set[str], now: float
    ) -> list[str]:
        """The relays that do not cover the match, and are not left out."""
        self._prune(now)
        dense = {url for url in relays if topic.dense_signers(url, case.verdict.players)}
        for url, state in relays.items():
            if url in covering or url in dense or state.is_stalled(now):
                if self._waits.pop((case.game, url), None) and topic.is_slow_to_read:
                    self._large_reads[url] += 1
            elif 2 * len(covering) >= len(relays):
                self._count_wait(case, topic, url, state, now)
        still_dense = {url for url in dense if relays[url].is_live(now)}
        skipped = covering | (coverage.left_out(relays, now, covering) - still_dense)
        return [url for url in relays if url not in skipped]

    def _count_wait(self, case: Case, topic: TopicInfo, url: str, state: RelayState, now: float) -> None:
        wait = self._waits.setdefault((case.game, url), _Wait(now))
        step_s = min(max(now - wait.examined_at, 0), _LONGEST_STEP_S)
        # No relay can make up the players' events, so a read that brings them is honest work.
        players_events = sum(event.pubkey in case.verdict.players for event in case.evidence.events)
        progress = players_events, self._large_reads[url] if topic.is_slow_to_read else 0
        if progress != wait.progress:
            wait.idle_s = 0
        elif state.is_live(now):  # Hanging up only pauses the count, or a relay could start it again at will.
            wait.idle_s += step_s
        wait.total_s += step_s
        wait.examined_at, wait.progress = now, progress
        if wait.idle_s >= _LONGEST_IDLE_S or (
            wait.total_s >= LEFT_OUT_AFTER_S and now <= state.waited_for_until
        ):
            state.stall = Stall(now, f"it did not finish a read of {case.game} in {wait.total_s:.0f} s")
            coverage.note_stall(self._store, url, state.stall)

    def _prune(self, now: float) -> None:
        if abs(now - self._pruned_at) > LEFT_OUT_AFTER_S:
            self._waits = {
                pair: wait for pair, wait in self._waits.items() if now - wait.examined_at < LEFT_OUT_AFTER_S
            }
            self._pruned_at = now


def cannot_change_the_board(case: Case, topic: TopicInfo, url: str, state: RelayState) -> bool:
    """Whether all that this relay may still bring would come after the end of a finished board.

    Say that the five was played at 1,000, and we read the match on this relay at 1,700. Anything new
    from it gets a `seen` of at least 1,700. If it is dated before 1,100, W1 times it at that `seen`.
    Either way it comes after the five. This holds only with witnessing on, and not in a forked match, where
    a late result can decide which reading stands.
    """
    verdict = case.verdict
    if verdict.fork or verdict.outcome is None or verdict.outcome.reason not in ("five", "full-board"):
        return False
    latest = max(
        *verdict.move_times, verdict.accepted_at or 0, case.evidence.seen.get(verdict.id, BEFORE_ALL)
    )
    # A stranger's moves count only after that stranger's acceptance does.
    could_count = [(player, MOVE) for player in verdict.players] + [(_A_STRANGER, ACCEPT)]
    next_seen = [topic.absent_at(url, state, pubkey, kind, created_at=0) for pubkey, kind in could_count]
    return min(*next_seen, state.heard_at) > latest + TOLERANCE_S  # A push that was held up gets `heard_at`.
