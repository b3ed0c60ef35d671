"""The story of a game, for people. It follows the host's results, and judges nothing.

Only living players' words are shown, within limits that keep a verdict small whatever they send.
"""

from collections import Counter, defaultdict

from engine.events import Event
from engine.werewolf.ballots import Ballot, BallotBox
from engine.werewolf.deal import Deal
from engine.werewolf.messages import name_in
from engine.werewolf.protocol import ABSTAIN, SPEECH, Phase
from engine.werewolf.record import Record
from engine.werewolf.replay import WerewolfReplay
from engine.werewolf.rules import OUR_READING, Table
from engine.werewolf.verdict import Announced, Deed, Period, SignUp, Speech, Vote

MAX_PERIODS = 200
MAX_SEATS = 20
"""A game with over 9 players has failed, and need not be shown whole."""
MAX_SIGN_UPS = 50
MAX_SPEECH_LENGTH = 2000
MAX_SPEECHES_A_DAY = 10
MAX_TEXT_A_PLAYER = 40_000
_LEAST_SPEECH_COST = 200


class Timeline:
    def __init__(
        self, record: Record, box: BallotBox, deal: Deal | None, replay: WerewolfReplay | None
    ) -> None:
        self._record, self._box, self._deal, self._replay = record, box, deal, replay
        self._speeches: defaultdict[str | None, list[Event]] = defaultdict(list)
        for event in record.table_events:
            if event.kind == SPEECH:
                self._speeches[event.tag("phase")].append(event)
        self._text_used: Counter[str] = Counter()
        self.players = self.alive = record.players[:MAX_SEATS]
        self.removed: list[str] = []
        self.periods: list[Period] = []
        for phase in record.sequence:
            result = self._result(phase)
            if len(self.periods) < MAX_PERIODS:
                self.periods.append(self._period(phase, result))
            if result:
                self.removed += result.removed
                self.alive = [each for each in self.alive if each not in (result.victim, *result.removed)]

    def sign_ups(self) -> list[SignUp]:
        return [
            SignUp(event.pubkey, name_in(event), self._record.witness.time(event))
            for place, event in enumerate(self._record.sign_ups.values())
            if place < MAX_SIGN_UPS or event.pubkey in self.players
        ]

    def _result(self, phase: Phase) -> Announced | None:
        if (said := self._record.results.get(phase)) is None:
            return None
        removed = said.says.removed
        if removed is None:
            removed = self._replay.removed.get(phase, []) if self._replay else []
        return Announced(
            said.id, said.time, said.says.victim, [each for each in self.alive if each in removed]
        )

    def _period(self, phase: Phase, result: Announced | None) -> Period:
        window = self._record.window(phase)
        table = Table(self._deal.roles if self._deal else {}, self.alive)
        reading = self._replay.reading if self._replay else OUR_READING
        counts_uncertain = self._replay.counts_uncertain if self._replay else True
        witness = self._record.witness
        ballots: list[Ballot] = []
        spoken: list[Event] = []
        if window:
            ballots = sorted(self._box.standing(table, phase, window, reading, counts_uncertain).values())
        if window and not phase.is_night:
            spoken = [
                event
                for event in self._speeches[str(phase)]
                if event.pubkey in self.alive
                and window.covers(witness.time(event), witness.seen(event), reading)
            ]
        speeches = self._shown(spoken)
        return Period(
            phase=str(phase),
            kind="night" if phase.is_night else "day",
            n=phase.n,
            started_at=window.opens if window else None,
            deadline=window.deadline if window else None,
            speeches=speeches,
            speeches_omitted=len(spoken) - len(speeches),
            votes=[_vote(ballot) for ballot in ballots if ballot.action is None],
            actions=[deed for ballot in ballots if (deed := self._deed(phase, ballot))],
            result=result,
        )

    def _shown(self, spoken: list[Event]) -> list[Speech]:
        today: Counter[str] = Counter()
        speeches = []
        for event in spoken:
            player, text = event.pubkey, event.content[:MAX_SPEECH_LENGTH]
            if today[player] < MAX_SPEECHES_A_DAY and self._text_used[player] < MAX_TEXT_A_PLAYER:
                today[player] += 1
                self._text_used[player] += max(len(text), _LEAST_SPEECH_COST)
                time = self._record.witness.time(event)
                speeches.append(Speech(event.id, player, time, text, cut=text != event.content))
        return speeches

    def _deed(self, phase: Phase, ballot: Ballot) -> Deed | None:
        if ballot.action is None or self._deal is None:
            return None
        answers = self._deal.answers.get(phase.n, []) if ballot.action == "see" else []
        answer = next((said.says.result for said in answers if said.says.target == ballot.target), None)
        return Deed(ballot.id, ballot.player, ballot.time, ballot.action, ballot.target, answer)


def _vote(ballot: Ballot) -> Vote:
    return Vote(ballot.id, ballot.player, ballot.time, None if ballot.target == ABSTAIN else ballot.target)
