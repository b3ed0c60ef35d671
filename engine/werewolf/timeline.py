"""The story of a game, for people. It follows the host's results, and judges nothing.

Its size is limited in bytes, whatever anyone sends. Where something must go, the oldest goes, because
players read the day under way from it. Each player has a share of the room for speeches, so a talkative
one can only crowd out their own earlier words.
"""

from collections import Counter, defaultdict
from typing import NamedTuple

from msgspec.structs import replace

from engine.bounds import beginning, json_size
from engine.events import Event
from engine.werewolf.ballots import Ballot, BallotBox, Window
from engine.werewolf.deal import Deal
from engine.werewolf.messages import name_in
from engine.werewolf.protocol import ABSTAIN, SPEECH, Phase
from engine.werewolf.record import Record
from engine.werewolf.replay import WerewolfReplay
from engine.werewolf.rules import OUR_READING, Table
from engine.werewolf.verdict import Announced, CountedAction, Period, SignUp, Speech, Vote

MAX_SEATS = 20
"""A game with over 9 players has failed, and need not be shown whole."""
MAX_SIGN_UPS = 50
MAX_SPEECH_LENGTH = 2000
MAX_SPEECH_BYTES = 6 * MAX_SPEECH_LENGTH
MAX_BYTES_OF_SPEECHES = 128_000
MAX_BYTES_OF_PERIODS = 56_000
"""Without their speeches. That is about 40 phases with nine players alive."""


class _PhaseState(NamedTuple):
    phase: Phase
    alive: list[str]
    """As the phase began."""
    result: Announced | None


class Timeline:
    def __init__(
        self, record: Record, box: BallotBox, deal: Deal | None, replay: WerewolfReplay | None
    ) -> None:
        self._record, self._box, self._deal, self._replay = record, box, deal, replay
        self._reading = replay.reading if replay else OUR_READING
        self._speeches: defaultdict[str | None, list[Event]] = defaultdict(list)
        for event in record.table_events:
            if event.kind == SPEECH:
                self._speeches[event.tag("phase")].append(event)
        self.players = self.alive = record.players[:MAX_SEATS]
        self.removed: list[str] = []
        states = []
        for phase in record.sequence:
            result = self._result(phase)
            states.append(_PhaseState(phase, self.alive, result))
            if result:
                self.removed += result.removed
                self.alive = [each for each in self.alive if each not in (result.victim, *result.removed)]
        self.periods = _with_fewer_speeches(self._latest_periods(states))

    def sign_ups(self) -> list[SignUp]:
        return [
            SignUp(event.pubkey, name_in(event), self._record.witness.time(event))
            for place, event in enumerate(self._record.sign_ups.values())
            if place < MAX_SIGN_UPS or event.pubkey in self.players
        ]

    def _result(self, phase: Phase) -> Announced | None:
        said = self._record.results.get(phase)
        if said is None:
            return None
        removed = said.says.removed
        if removed is None:
            removed = self._replay.removed.get(phase, []) if self._replay else []
        return Announced(
            said.id, said.time, said.says.victim, [each for each in self.alive if each in removed]
        )

    def _latest_periods(self, states: list[_PhaseState]) -> list[Period]:
        periods, room = [], MAX_BYTES_OF_PERIODS
        for state in reversed(states):
            period = self._period(state)
            room -= json_size(replace(period, speeches=[]))
            if room < 0:
                break
            periods.append(period)
        periods.reverse()
        return periods

    def _period(self, state: _PhaseState) -> Period:
        phase, window = state.phase, self._record.window(state.phase)
        ballots = self._standing(state, window) if window else []
        spoken = self._spoken(state, window) if window and not phase.is_night else []
        return Period(
            phase=str(phase),
            kind="night" if phase.is_night else "day",
            n=phase.n,
            started_at=window.opens if window else None,
            deadline=window.deadline if window else None,
            speeches=[self._speech(event) for event in spoken],
            speeches_omitted=0,
            votes=[_vote(ballot) for ballot in ballots if ballot.action is None],
            actions=[self._action(phase, ballot) for ballot in ballots if ballot.action],
            result=state.result,
        )

    def _standing(self, state: _PhaseState, window: Window) -> list[Ballot]:
        table = Table(self._deal.roles if self._deal else {}, state.alive)
        if self._replay and not self._replay.findings:
            return sorted(self._replay.standing.get(state.phase, {}).values())
        counts_uncertain = self._replay.counts_uncertain if self._replay else True
        standing = self._box.standing(table, state.phase, window, self._reading, counts_uncertain)
        return sorted(standing.values())

    def _spoken(self, state: _PhaseState, window: Window) -> list[Event]:
        """V11."""
        witness = self._record.witness
        return [
            event
            for event in self._speeches[str(state.phase)]
            if event.pubkey in state.alive
            and window.covers(witness.time(event), witness.seen(event), self._reading)
        ]

    def _speech(self, event: Event) -> Speech:
        text = beginning(event.content, MAX_SPEECH_LENGTH, MAX_SPEECH_BYTES)
        return Speech(
            event.id, event.pubkey, self._record.witness.time(event), text, cut=text != event.content
        )

    def _action(self, phase: Phase, ballot: Ballot) -> CountedAction:
        assert ballot.action and self._deal, "only the reveal's keys open a night action"
        answers = self._deal.answers.get(phase.n, []) if ballot.action == "see" else []
        answer = next((said.says.result for said in answers if said.says.target == ballot.target), None)
        return CountedAction(ballot.id, ballot.player, ballot.time, ballot.action, ballot.target, answer)


def _with_fewer_speeches(periods: list[Period]) -> list[Period]:
    """Keeps each player's latest speeches, as far as that player's share goes."""
    speeches = [speech for period in periods for speech in period.speeches]
    sizes = {speech.id: json_size(speech) for speech in speeches}
    needs: Counter[str] = Counter()
    for speech in speeches:
        needs[speech.player] += sizes[speech.id]
    room, kept = _shares(needs), set()
    for speech in reversed(speeches):
        room[speech.player] -= sizes[speech.id]
        if room[speech.player] >= 0:
            kept.add(speech.id)

    trimmed = []
    for period in periods:
        shown = [speech for speech in period.speeches if speech.id in kept]
        omitted = len(period.speeches) - len(shown)
        trimmed.append(replace(period, speeches=shown, speeches_omitted=omitted))
    return trimmed


def _shares(needs: Counter[str]) -> dict[str, int]:
    """Equal shares of the room for speeches. What one player does not need goes to the others."""
    shares: dict[str, int] = {}
    room = MAX_BYTES_OF_SPEECHES
    for player in sorted(needs, key=lambda player: needs[player]):
        shares[player] = min(needs[player], room // (len(needs) - len(shares)))
        room -= shares[player]
    return shares


def _vote(ballot: Ballot) -> Vote:
    return Vote(ballot.id, ballot.player, ballot.time, None if ballot.target == ABSTAIN else ballot.target)
