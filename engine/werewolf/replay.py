"""Playing a revealed game again, phase by phase, and comparing each result with the host's.

The protocol leaves four points open (V5), so a game is replayed under each reading of them until one
explains it all. A replay stops at the first wrong result, since all that follows rests on it. A wrong
result convicts the host only if no lost or late event could explain it (V7).

Say that day 1 is tied 2 to 2 with one player silent, and the host eliminates nobody. The reading in
which a tie eliminates someone stops there, in doubt: the silent player's vote may have been lost. Our
host's reading explains day 1, and finds day 2 wrong. The first contradicts nothing, so the host is not
convicted. The second gets further, so the doubt that we report is about day 2.
"""

from collections.abc import Callable, Iterator
from copy import copy
from typing import NamedTuple, Self

from engine.werewolf import rules
from engine.werewolf.ballots import Ballot, BallotBox, Window, targets_of
from engine.werewolf.deal import Deal
from engine.werewolf.messages import Open, Result, Unreadable
from engine.werewolf.protocol import SLACK_S, Phase
from engine.werewolf.record import Record, Said
from engine.werewolf.rules import READINGS, Closing, Table, WerewolfReading
from engine.werewolf.verdict import Code, Contradiction, Problem
from engine.werewolf.wording import doubt, phase_words, short, short_list

_MAX_TALLIES_FOLLOWED = 64
"""Tallies differ afterwards only in the strikes that they give, so a real game has a few."""


class Finding(NamedTuple):
    """Something that a replay found wrong or missing."""

    place: int
    """How many phases had been replayed before it."""
    code: Code
    message: str
    events: list[str]
    excuse: str | None = None
    """Why an honest host could have done this."""

    @property
    def problem(self) -> Problem:
        if self.excuse:
            return Problem("doubt", doubt(self.message, self.excuse), self.events)
        return Problem(self.code, doubt(self.message) if self.code == "doubt" else self.message, self.events)


class WerewolfReplay:
    """The game under one reading, with all of its uncertain ballots counted or with none (W2)."""

    def __init__(
        self,
        record: Record,
        settings: Open,
        deal: Deal,
        box: BallotBox,
        reading: WerewolfReading,
        counts_uncertain: bool,
    ) -> None:
        self._record, self._settings, self._deal, self._box = record, settings, deal, box
        self.reading, self.counts_uncertain = reading, counts_uncertain
        self.findings: list[Finding] = []
        self.removed: dict[Phase, list[str]] = {}
        """For each phase that was replayed to its end, whom strikes removed."""
        self.table = Table(deal.roles, record.players)
        self._strike_excuse: str | None = None
        """Set once a ballot was so late, or so uncertain, that the host may have a strike which we lack."""
        self._guess: str | None = None
        """Set once we removed a player whom the host may not have."""
        self.standing: dict[Phase, dict[str, Ballot]] = {}
        """For each phase that was replayed, the ballots that were counted."""

    def play(self) -> Self:
        if all(self._play(phase) for phase in self._phases()):
            self.check_the_end()
        return self

    def play_with_early_tallies(self) -> Self | None:
        """The game with no fault, if that comes of a host that tallied a moment before it announced (V12).

        A ballot that missed a tally may show only phases later, as a strike. So each way in which a phase
        recomputes is followed, starting with those that leave out least.
        """
        branches = [self]
        for phase in self._phases():
            following: dict[frozenset[tuple[str, int]], Self] = {}
            tallies: dict[tuple[str, ...], list[dict[str, Ballot]]] = {}
            for branch in branches:
                for each in branch.after_each_tally(phase, tallies):
                    following.setdefault(frozenset(each.table.strikes.items()), each)
            branches = list(following.values())[:_MAX_TALLIES_FOLLOWED]
        for branch in branches:
            branch.check_the_end()
        return next((branch for branch in branches if not branch.findings), None)

    def after_each_tally(
        self, phase: Phase, by_living: dict[tuple[str, ...], list[dict[str, Ballot]]]
    ) -> Iterator[Self]:
        window, result = self._record.window(phase), self._record.results.get(phase)
        if window is None or result is None or self.table.winner:
            return
        living = tuple(self.table.alive)
        if living not in by_living:
            by_living[living] = self._box.tallies(self.table, phase, window, self.reading)
        for standing in by_living[living]:
            branch = copy(self)
            branch.findings, branch.removed, branch.standing = [], dict(self.removed), dict(self.standing)
            if branch.close(phase, window, result, standing, None) and not branch.findings:
                yield branch

    def _phases(self) -> list[Phase]:
        return [Phase.at(place, self._record.night_first) for place in range(len(self._record.sequence))]

    @property
    def convicts(self) -> bool:
        return any(finding.problem.convicts for finding in self.findings)

    @property
    def explained(self) -> int:
        """How many phases, from the first, came out as the host announced them."""
        wrong = (finding.place for finding in self.findings if finding.code != "missing")
        return min(wrong, default=len(self.removed))

    def _play(self, phase: Phase) -> bool:
        """Whether the replay can go on."""
        record, table = self._record, self.table
        window, result = record.window(phase), record.results.get(phase)
        if table.winner:
            later = record.sequence[len(self.removed)]
            message = f"The host went on to {phase_words(later)} after the {table.winner} had won."
            self._accuse("winner", message, [record.first_word_on(later).id])
            return False
        if window is None or result is None:
            self._note(
                "missing",
                f"The {'result' if window else 'start'} of {phase_words(phase)} is not in the record.",
            )
            return False

        standing = self._box.standing(table, phase, window, self.reading, self.counts_uncertain)
        absent = [player for player in table.owing(phase) if player not in standing]
        return self.close(phase, window, result, standing, self._excuse(phase, window, absent))

    def close(
        self,
        phase: Phase,
        window: Window,
        result: Said[Result],
        standing: dict[str, Ballot],
        excuse: str | None,
    ) -> bool:
        table, self.standing[phase] = self.table, standing
        absent = [player for player in table.owing(phase) if player not in standing]
        closing = rules.close(table, phase, targets_of(standing), self._settings.max_strikes, self.reading)
        evidence = [result.id, *(ballot.id for ballot in sorted(standing.values()))]

        if not phase.is_night and absent and window.closed < window.deadline - SLACK_S:
            message = (
                f"The host closed {phase_words(phase)} early, "
                f"and the record has no vote by {short_list(absent)}."
            )
            self._note("doubt", message, evidence)
        if result.says.victim != closing.victim:
            code: Contradiction = "night-result" if phase.is_night else "day-result"
            message = (
                f"The host announced that {short(result.says.victim)} died in {phase_words(phase)}, "
                f"but by the {'actions' if phase.is_night else 'votes'} {short(closing.victim)} did."
            )
            self._accuse(code, message, evidence, excuse)
            return False
        if phase.is_night:
            self._check_the_seer(phase, standing, closing, excuse)
        if not self._removals_hold(phase, result, closing):
            return False
        self.table, self.removed[phase] = closing.table, closing.removed
        return True

    def _excuse(self, phase: Phase, window: Window, absent: list[str]) -> str | None:
        """Why an honest host could have counted this phase differently (V7)."""
        what = "action" if phase.is_night else "vote"
        excuses = [f"the record has no {what} by {short_list(absent)} that counts"] if absent else []
        for player, ballots in self._box.legal_by_player(self.table, phase).items():
            if ballots[-1].time > window.deadline - SLACK_S:
                self._strike_excuse = f"{short(player)} sent a late {what} in {phase_words(phase)}"
                excuses.append(self._strike_excuse)
            if any(window.is_uncertain(ballot.seen) for ballot in ballots):
                self._strike_excuse = (
                    f"{short(player)}'s {what} may have come after the result of {phase_words(phase)}"
                )
                excuses.append(self._strike_excuse)
            if any(ballot.target != ballots[0].target for ballot in ballots):
                excuses.append(f"{short(player)} sent differing {what}s")
            if self._box.is_flooded(player, phase):
                excuses.append(f"{short(player)} sent more than an arbiter is sure to keep")
        return excuses[0] if excuses else None

    def _check_the_seer(
        self, phase: Phase, standing: dict[str, Ballot], closing: Closing, excuse: str | None
    ) -> None:
        check = next((ballot for ballot in standing.values() if ballot.action == "see"), None)
        answers = self._deal.answers.get(phase.n, [])
        if check and not answers and check.player in closing.table.alive:
            message = f"The answer to the seer's check in {phase_words(phase)} is not in the record."
            self._note("missing", message, [check.id])
        asked = check.target if check else None
        stray = next((answer for answer in answers if answer.says.target != asked), None)
        if stray:
            message = (
                f"In {phase_words(phase)} the seer asked about {short(asked)}, "
                f"but the host answered about {short(stray.says.target)}."
            )
            events = [stray.id, check.id] if check else [stray.id]
            self._accuse("seer-result", message, [*events, self._deal.reveal_id], excuse)

    def _removals_hold(self, phase: Phase, result: Said[Result], closing: Closing) -> bool:
        announced = result.says.removed
        if announced is None and closing.removed:
            self._guess = (
                f"the host did not say whether strikes removed {short_list(closing.removed)} "
                f"in {phase_words(phase)}"
            )
        if announced is None or set(announced) == set(closing.removed):
            return True
        message = (
            f"The host removed {short_list(announced)} in {phase_words(phase)}, "
            f"but the strikes remove {short_list(closing.removed)}."
        )
        # A lost event can only add to the strikes that we count.
        too_few = any(
            closing.table.strikes.get(player, 0) < self._settings.max_strikes for player in announced
        )
        excuse = self._strike_excuse if too_few else "a vote or action may have been lost"
        self._accuse("strikes", message, [result.id], excuse)
        return False

    def check_the_end(self) -> None:
        record, winner = self._record, self.table.winner
        for n, answers in self._deal.answers.items():
            if Phase(True, n) not in self.removed:
                message = "The seer was answered for a night that is not in the record."
                self._note("doubt", message, [answers[0].id, self._deal.reveal_id])
        if record.end is None or record.end.says.winner == winner:
            return
        following = Phase.at(len(record.sequence), record.night_first)
        played_on = any(ballot.time <= record.end.time for ballot in self._box.legal(self.table, following))
        if winner is None and (played_on or not record.sequence or record.all(Unreadable)):
            self._note(
                "missing", f"The start and the result of {phase_words(following)} are not in the record."
            )
            return
        truth = f"the {winner} won" if winner else "neither side had won yet"
        message = f"The host gave the game to the {record.end.says.winner}, but {truth}."
        evidence = [record.end.id, *(record.results[phase].id for phase in record.sequence)]
        self._accuse("winner", message, evidence)

    def _accuse(
        self, code: Contradiction, message: str, events: list[str], excuse: str | None = None
    ) -> None:
        self.findings.append(Finding(len(self.removed), code, message, events, excuse or self._guess))

    def _note(self, code: Code, message: str, events: list[str] | None = None) -> None:
        self.findings.append(Finding(len(self.removed), code, message, events or []))


def best_replay(
    record: Record, settings: Open, deal: Deal, box: BallotBox
) -> tuple[WerewolfReplay, list[Finding]]:
    """The replay by which the game is judged, and what to report of it (V5)."""
    replays = []
    for counts_uncertain in (True, False) if _has_ballot(record, box, Window.is_uncertain) else (True,):
        for reading in READINGS:
            replay = WerewolfReplay(record, settings, deal, box, reading, counts_uncertain).play()
            if not replay.findings:
                return replay, []
            replays.append(replay)
    if _has_ballot(record, box, Window.may_miss_the_tally):
        for reading in READINGS:
            verified = WerewolfReplay(record, settings, deal, box, reading, True).play_with_early_tallies()
            if verified:
                return verified, []

    # On a tie `min` takes the first, and our host's reading is the first of all.
    furthest = min(replays, key=lambda each: (-each.explained, each.convicts, _count_doubts(each)))
    if all(replay.convicts for replay in replays):
        ours, explained = replays[0], furthest.explained
        return ours, [each for each in ours.findings if not _is_doubt(each) or each.place >= explained]
    excuse = "under another reading of the rules a lost or late event could explain the game"
    return furthest, [
        finding._replace(excuse=excuse) if finding.problem.convicts else finding
        for finding in furthest.findings
    ]


def _has_ballot(record: Record, box: BallotBox, that: Callable[[Window, float], bool]) -> bool:
    for phase in record.sequence:
        window = record.window(phase)
        if window and any(that(window, ballot.seen) for ballot in box.sent_in(phase)):
            return True
    return False


def _is_doubt(finding: Finding) -> bool:
    return finding.problem.code == "doubt"


def _count_doubts(replay: WerewolfReplay) -> int:
    return sum(_is_doubt(finding) for finding in replay.findings)
