"""Votes and night actions in one form, and which of them stand (V3). Host and verifier both use this."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from engine import nip04
from engine.events import Event
from engine.evidence import BEFORE_ALL, Witness
from engine.werewolf.messages import read_action
from engine.werewolf.protocol import ABSTAIN, SLACK_S, VOTE, Action, Phase
from engine.werewolf.rules import Table, WerewolfReading

TALLY_S = 10
"""How long before its `result` a host may have tallied (V12)."""
FLOOD = 16
"""Under spam, a store may keep no more than this of one player's DMs, or votes in one phase."""


class Ballot(NamedTuple):
    """Sorts earliest first (E4)."""

    time: int
    id: str
    seen: float
    player: str
    action: Action | None
    target: str


class Window(NamedTuple):
    """When a phase took votes or actions."""

    opens: int
    deadline: int
    closed: float = math.inf
    """The time of the phase's `result`."""
    closed_seen: float = math.inf
    """The `seen` of the phase's `result`."""

    def holds(self, ballot: Ballot, reading: WerewolfReading) -> bool:
        return self.covers(ballot.time, ballot.seen, reading)

    def covers(self, time: int, seen: float, reading: WerewolfReading) -> bool:
        """Whether an event with this time and this `seen` was sent within the phase (V3, W2)."""
        slack_s = SLACK_S if reading.wide_window else 0
        in_time = self.opens - slack_s <= time <= min(self.deadline, self.closed) + slack_s
        return in_time and seen <= max(self.closed, self.closed_seen)

    def is_uncertain(self, seen: float) -> bool:
        """W2: seen after the result was, but not after its time. Either of them may have come first."""
        return self.closed_seen < seen <= self.closed

    def may_miss_the_tally(self, seen: float) -> bool:
        return BEFORE_ALL < self.closed_seen - TALLY_S < seen


class BallotBox:
    """One game's ballots by phase, legal or not. Night actions are found only with their sender's key."""

    def __init__(
        self,
        game_id: str,
        events: Iterable[Event],
        witness: Witness,
        dm_pubkey: str | None,
        bare_abstain: bool,
        keys: Mapping[str, bytes],
    ) -> None:
        self._by_phase: defaultdict[str | None, list[Ballot]] = defaultdict(list)
        self._sent: Counter[tuple[str, int, str | None]] = Counter()

        def add(event: Event, phase: str | None, action: Action | None, target: str) -> None:
            ballot = Ballot(witness.time(event), event.id, witness.seen(event), event.pubkey, action, target)
            self._by_phase[phase].append(ballot)

        for event in witness.in_order(events):
            target = event.tag("p")
            self._sent[event.pubkey, event.kind, event.tag("phase") if event.kind == VOTE else None] += 1
            if event.kind == VOTE and game_id in event.tag_values("g"):
                if target is None and bare_abstain and event.content == ABSTAIN:  # V9
                    target = ABSTAIN
                if target:
                    add(event, event.tag("phase"), None, target)
            elif event.kind == nip04.DM and target == dm_pubkey and event.pubkey in keys:
                wish = read_action(nip04.decrypt(keys[event.pubkey], event.content) or "")
                if wish and wish.game == game_id:
                    add(event, wish.phase, wish.action, wish.target)

    def sent_in(self, phase: Phase) -> list[Ballot]:
        """All that name the phase, earliest first."""
        return self._by_phase.get(str(phase), [])

    def legal(self, table: Table, phase: Phase) -> list[Ballot]:
        """Earliest first, whenever they were sent."""
        return [
            each for each in self.sent_in(phase) if table.allows(phase, each.player, each.action, each.target)
        ]

    def legal_by_player(self, table: Table, phase: Phase) -> dict[str, list[Ballot]]:
        by_player = defaultdict(list)
        for ballot in self.legal(table, phase):
            by_player[ballot.player].append(ballot)
        return by_player

    def is_flooded(self, player: str, phase: Phase) -> bool:
        """Whether the player sent so much, legal or not, that a change of mind may not have been kept."""
        sort = (player, nip04.DM, None) if phase.is_night else (player, VOTE, str(phase))
        return self._sent[sort] >= FLOOD

    def standing(
        self,
        table: Table,
        phase: Phase,
        window: Window,
        reading: WerewolfReading,
        counts_uncertain: bool = True,
    ) -> dict[str, Ballot]:
        """By player, the one that counts."""
        timely = [ballot for ballot in self.legal(table, phase) if window.holds(ballot, reading)]
        if not counts_uncertain:
            timely = [ballot for ballot in timely if not window.is_uncertain(ballot.seen)]
        if reading.first_choice_stands:
            timely.reverse()
        return {ballot.player: ballot for ballot in timely}

    def tallies(
        self, table: Table, phase: Phase, window: Window, reading: WerewolfReading
    ) -> list[dict[str, Ballot]]:
        """What stood at each moment at which the host may have tallied (V12), the latest first."""
        timely = [ballot for ballot in self.legal(table, phase) if window.holds(ballot, reading)]
        choose = min if reading.first_choice_stands else max
        standing: dict[str, Ballot] = {}
        tallies = []
        last_seen = BEFORE_ALL
        for ballot in sorted(timely, key=lambda ballot: ballot.seen):
            if window.may_miss_the_tally(ballot.seen) and ballot.seen > last_seen <= window.closed_seen:
                tallies.append(dict(standing))
            last_seen = ballot.seen
            standing[ballot.player] = choose(ballot, standing.get(ballot.player, ballot))
        distinct = {frozenset(targets_of(tally).items()): tally for tally in [standing, *reversed(tallies)]}
        return list(distinct.values())


def targets_of(standing: Mapping[str, Ballot]) -> dict[str, str]:
    return {player: ballot.target for player, ballot in standing.items()}
