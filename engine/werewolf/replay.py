"""Playing a revealed game again, phase by phase, and comparing each result with the host's.

The replay stops at the first wrong result, since all that follows rests on it. A wrong result
convicts the host only if no lost or late event could explain it (V7).
"""

from engine.werewolf import rules
from engine.werewolf.ballots import Ballot, BallotBox, Window, targets_of
from engine.werewolf.deal import Deal
from engine.werewolf.messages import Open, Result, Unreadable
from engine.werewolf.protocol import SLACK_S, Phase
from engine.werewolf.record import Record, Said
from engine.werewolf.rules import READINGS, Closing, Reading, Table
from engine.werewolf.verdict import Code, Contradiction, Problem
from engine.werewolf.wording import short, short_list


class Replay:
    """The game under one reading."""

    def __init__(self, record: Record, settings: Open, deal: Deal, box: BallotBox, reading: Reading) -> None:
        self._record, self._settings, self._deal, self._box = record, settings, deal, box
        self.reading = reading
        self.problems: list[Problem] = []
        self.removed: dict[Phase, list[str]] = {}
        self._table = Table(deal.roles, record.players)
        self._lateness: str | None = None
        """Set once anything was sent so late that the host may have counted a strike which we do not."""
        self._guess: str | None = None
        """Set once we removed a player whom the host may not have."""
        if all(self._play(Phase.at(place, record.night_first)) for place in range(len(record.sequence))):
            self._check_the_end()

    def _play(self, phase: Phase) -> bool:
        """Whether the replay can go on."""
        record, table = self._record, self._table
        window, result = record.window(phase), record.results.get(phase)
        if table.winner:
            later = next(each for each in record.sequence if each not in self.removed)
            evidence = [(record.phases.get(later) or record.results[later]).id]
            return self._accuse(
                "winner", f"The host went on to {later} after the {table.winner} had won.", evidence
            )
        if window is None or result is None:
            return self._note(
                "missing", f"The {'result' if window else 'start'} of {phase} is not in the record."
            )

        standing = self._box.standing(table, phase, window, self.reading)
        absent = [player for player in table.owing(phase) if player not in standing]
        excuse = self._excuse(phase, window, absent)
        closing = rules.close(table, phase, targets_of(standing), self._settings.max_strikes, self.reading)
        evidence = [result.id, *(ballot.id for ballot in sorted(standing.values()))]

        if not phase.is_night and absent and window.closed < window.deadline - SLACK_S:
            message = f"The host closed {phase} early, and the record has no vote by {short_list(absent)}."
            self._note("doubt", message, evidence)
        if result.says.victim != closing.victim:
            code: Contradiction = "night-result" if phase.is_night else "day-result"
            message = (
                f"The host announced the death of {short(result.says.victim)} in {phase}, "
                f"but the {'actions' if phase.is_night else 'votes'} give {short(closing.victim)}."
            )
            return self._accuse(code, message, evidence, excuse)
        if phase.is_night:
            self._check_the_seer(phase, standing, closing, excuse)
        if not self._removals_hold(phase, result, closing):
            return False
        self._table, self.removed[phase] = closing.table, closing.removed
        return True

    def _excuse(self, phase: Phase, window: Window, absent: list[str]) -> str | None:
        """Why an honest host could have counted this phase differently (V7)."""
        what = "action" if phase.is_night else "vote"
        first_targets: dict[str, str] = {}
        excuse = f"the record has no {what} by {short_list(absent)} that counts" if absent else None
        for ballot in self._box.legal(self._table, phase):
            if ballot.time > window.deadline - SLACK_S:
                self._lateness = f"{short(ballot.player)} sent a late {what} in {phase}"
                excuse = excuse or self._lateness
            if first_targets.setdefault(ballot.player, ballot.target) != ballot.target:
                excuse = excuse or f"{short(ballot.player)} sent differing {what}s"
            if self._box.is_flooded(ballot.player, phase):
                excuse = excuse or f"{short(ballot.player)} sent more than an arbiter is sure to keep"
        return excuse

    def _check_the_seer(
        self, phase: Phase, standing: dict[str, Ballot], closing: Closing, excuse: str | None
    ) -> None:
        check = next((ballot for ballot in standing.values() if ballot.action == "see"), None)
        answers = self._deal.answers.get(phase.n, [])
        if check and not answers and check.player in closing.table.alive:
            self._note(
                "missing", f"The answer to the seer's check in {phase} is not in the record.", [check.id]
            )
        asked = check.target if check else None
        if stray := next((answer for answer in answers if answer.says.target != asked), None):
            message = (
                f"In {phase} the seer asked about {short(asked)}, and was told of {short(stray.says.target)}."
            )
            self._accuse("seer-result", message, [stray.id, *([check.id] if check else [])], excuse)

    def _removals_hold(self, phase: Phase, result: Said[Result], closing: Closing) -> bool:
        announced = result.says.removed
        if announced is None and closing.removed:
            self._guess = (
                f"the host did not say whether strikes removed {short_list(closing.removed)} in {phase}"
            )
        if announced is None or set(announced) == set(closing.removed):
            return True
        message = (
            f"The host removed {short_list(announced)} in {phase}, "
            f"but the strikes remove {short_list(closing.removed)}."
        )
        # A lost event can only add to the strikes that we count.
        too_few = any(
            closing.table.strikes.get(player, 0) < self._settings.max_strikes for player in announced
        )
        excuse = self._lateness if too_few else "a vote or action may have been lost"
        return self._accuse("strikes", message, [result.id], excuse)

    def _check_the_end(self) -> None:
        record, winner = self._record, self._table.winner
        for n, answers in self._deal.answers.items():
            if Phase(True, n) not in self.removed:
                self._note(
                    "doubt", "The seer was answered for a night that is not in the record.", [answers[0].id]
                )
        if record.end is None or record.end.says.winner == winner:
            return
        following = Phase.at(len(record.sequence), record.night_first)
        played_on = any(ballot.time <= record.end.time for ballot in self._box.legal(self._table, following))
        if winner is None and (played_on or not record.sequence or record.all(Unreadable)):
            self._note("missing", f"The start and the result of {following} are not in the record.")
            return
        truth = f"the {winner} won" if winner else "neither side had won yet"
        evidence = [record.end.id, *(record.results[phase].id for phase in record.sequence)]
        self._accuse(
            "winner", f"The host gave the game to the {record.end.says.winner}, but {truth}.", evidence
        )

    def _accuse(
        self, code: Contradiction, message: str, events: list[str], excuse: str | None = None
    ) -> bool:
        if excuse := excuse or self._guess:
            return self._note("doubt", f"{message} That proves nothing, as {excuse}.", events)
        return self._note(code, message, events)

    def _note(self, code: Code, message: str, events: list[str] | None = None) -> bool:
        self.problems.append(Problem(code, message, events or []))
        return False


def best_replay(record: Record, settings: Open, deal: Deal, box: BallotBox) -> Replay:
    """V5: the reading that explains everything, else one that contradicts nothing, else our host's."""
    replays = []
    for reading in READINGS:
        replays.append(Replay(record, settings, deal, box, reading))
        if not replays[-1].problems:
            return replays[-1]
    innocent = [each for each in replays if not any(problem.convicts for problem in each.problems)]
    return min(innocent, key=lambda each: sum(p.code == "doubt" for p in each.problems), default=replays[0])
