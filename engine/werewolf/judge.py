"""The Werewolf verifier: from a game's events to its verdict.

Until the reveal there is nothing to verify, and the verdict only tells the story. Then every check
that the evidence allows is run. One contradiction fails the game; any other problem leaves it
unverifiable (V6).
"""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from engine.bounds import clamped, shortened
from engine.evidence import Evidence
from engine.werewolf import announcements
from engine.werewolf.deal import Deal
from engine.werewolf.messages import Open, ruleset_of
from engine.werewolf.protocol import RULESET, SLACK_S, proves_l1
from engine.werewolf.record import Record
from engine.werewolf.replay import Finding, WerewolfReplay, best_replay
from engine.werewolf.timeline import MAX_SEATS, Timeline
from engine.werewolf.verdict import Check, Problem, Settings, Status, Verdict
from engine.werewolf.winner import false_winner
from engine.werewolf.wording import doubt, summarise

CLAIMS = {
    "announcements": "The game is ww-2, and its announcements are present and readable",
    "consistency": "The host never signed two versions of an announcement",
    "dm-key": "One DM key was used, and it is not the host's own",
    "players": "Five to nine players signed up, and the host is not among them",
    "order": "The phases came in order, and the reveal came last",
    "timing": "Each phase had its full time",
    "commit": "The revealed roles are those committed to at the start",
    "deck": "The deck is right for the table",
    "keys": "The revealed keys open the host's DMs",
    "roles": "Each player was told the revealed role",
    "seer": "The seer was told the truth",
    "replay": "Every night, vote and strike, and the winner, recompute",
}
_RESTING_ON_BALLOTS = {"day-result", "night-result", "strikes", "seer-result"}
_MAX_PROBLEMS = 20
_MAX_EVENTS_A_PROBLEM = 20
_MAX_NOTE_LENGTH = 500


def judge(host: str, game_id: str, evidence: Evidence) -> Verdict | None:
    """None if this host has announced nothing under this id."""
    record = Record.of(host, game_id, evidence)
    if record is None:
        return None
    audit = _Audit(record)
    status_alone = audit.status
    if audit.found and evidence.seen:
        unwitnessed = Record.of(host, game_id, replace(evidence, seen={}, arrived={}))
        assert unwitnessed, "`seen` takes no announcement out of the record"
        alone = _Audit(unwitnessed)
        status_alone = alone.status
        # V7: when we saw an event is our word, so it neither spoils a game nor convicts a host.
        if status_alone == "verified" and audit.status != "verified":
            audit = alone
        elif status_alone != "failed":
            audit.acquit()
    verdict = _describe(record, audit, evidence)
    verdict.events_alone = status_alone if status_alone != verdict.status else None
    verdict.summary = summarise(verdict)
    return verdict


def unconvicted_while_unread(verdict: Verdict, read_until: Callable[[], float]) -> Verdict | None:
    """V6: a player's changed vote may be on a relay that a running arbiter has yet to read."""
    convicting = {problem.code for problem in verdict.problems if problem.convicts}
    if not convicting or not convicting <= _RESTING_ON_BALLOTS:
        return None
    closed_at = max((period.result.time for period in verdict.timeline if period.result), default=0)
    if read_until() > closed_at + SLACK_S:
        return None
    excuse = "one of our relays has not been read since, and may hold another vote or action"
    held_back = replace(
        verdict,
        status="unverifiable",
        problems=[_excused(problem, excuse) for problem in verdict.problems],
        checks=[
            replace(each, result="undecided") if each.result == "failed" else each for each in verdict.checks
        ],
        events_alone=None,
    )
    return replace(held_back, summary=summarise(held_back))


def _excused(problem: Problem, excuse: str) -> Problem:
    return Problem("doubt", doubt(problem.message, excuse), problem.events) if problem.convicts else problem


class _Audit:
    """The problems that each check found. A check that could not run has no entry."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self.found: dict[str, list[Problem]] = {}
        self.deal: Deal | None = None
        self.replay: WerewolfReplay | None = None
        self._stage = _stage(record)
        if self._stage is None and record.start and record.reveal:
            self.deal = Deal(record, record.start, record.reveal)
        self.box = record.ballots(self.deal.keys if self.deal else {})
        if self._stage is None:
            self._check(record)

    def _check(self, record: Record) -> None:
        if record.opening and ruleset_of(record.opening.event) != RULESET:
            message = f"The game was not opened under {RULESET}, the only ruleset that we know."
            self._run("announcements", [Problem("ruleset", message, [record.opening.id])])
            return
        self._run("announcements", announcements.completeness(record))
        self._run("consistency", announcements.equivocation(record))
        self._run("dm-key", announcements.dm_key(record))
        self._run("order", announcements.phase_order(record))
        if record.start:
            self._run("players", announcements.seating(record, record.start))
        if record.settings:
            self._run("timing", announcements.timing(record, record.settings))
        findings = self._check_the_deal(record, self.deal) if self.deal else None
        lie = false_winner(record) if record.opening else None
        if lie:
            # The replay may have found the same lie, and may even have excused it.
            others = [finding.problem for finding in findings or [] if finding.code != "winner"]
            self._run("replay", [lie, *others])
        elif findings is not None:
            self._run("replay", [finding.problem for finding in findings])

    def _check_the_deal(self, record: Record, deal: Deal) -> list[Finding] | None:
        """Returns what the replay found, or None if the game cannot be replayed."""
        self._run("commit", deal.commitment())
        self._run("deck", deal.deck())
        if not deal.covers_the_players or len(record.players) > MAX_SEATS:
            return None
        self._run("keys", deal.conversation_keys())
        self._run("roles", deal.role_notices())
        self._run("seer", deal.seer_answers())
        if record.settings is None:
            return None
        self.replay, findings = best_replay(record, record.settings, deal, self.box)
        return findings

    def _run(self, name: str, problems: Iterable[Problem]) -> None:
        self.found[name] = sorted(problems, key=lambda problem: not problem.convicts)

    def acquit(self) -> None:
        """V7: when we saw an event is our word, and no proof against a host."""
        excuse = "it rests on when the events reached us"
        for name, problems in self.found.items():
            self.found[name] = [_excused(each, excuse) for each in problems]

    @property
    def problems(self) -> list[Problem]:
        found = (problem for name in CLAIMS for problem in self.found.get(name, []))
        return sorted(found, key=lambda problem: not problem.convicts)

    @property
    def status(self) -> Status:
        if self._stage:
            return self._stage
        problems = self.problems
        if not problems:
            return "verified"
        return "failed" if problems[0].convicts else "unverifiable"

    @property
    def checks(self) -> list[Check]:
        return [self._grade(name) for name in CLAIMS] if self.found else []

    def _grade(self, name: str) -> Check:
        problems = self.found.get(name)
        if problems and problems[0].convicts:
            return Check(name, CLAIMS[name], "failed")
        # With DMs missing, finding no fault in the rest of them shows little.
        blind = name in ("keys", "seer") and any(p.code == "missing" for p in self.found.get("roles", []))
        return Check(name, CLAIMS[name], "passed" if problems == [] and not blind else "undecided")


def _stage(record: Record) -> Status | None:
    """The status of a game that is not ready to be verified."""
    if record.cancel and not (record.first_of_type("end") or record.first_of_type("reveal")):
        return "cancelled"
    if record.first_of_type("reveal"):
        return None
    return "playing" if record.first_of_type("start") else "open"


def _describe(record: Record, audit: _Audit, evidence: Evidence) -> Verdict:
    status = audit.status
    story = Timeline(audit.record, audit.box, audit.deal, audit.replay)
    announced_winner = record.end.says.winner if record.end else None
    running, problems = record.running, audit.problems
    shown = [replace(each, events=each.events[:_MAX_EVENTS_A_PROBLEM]) for each in problems[:_MAX_PROBLEMS]]
    roles = audit.deal.roles if audit.deal else None
    return Verdict(
        id=record.id,
        host=record.host,
        status=status,
        ok=status == "verified",
        winner=announced_winner if status == "verified" else None,
        announced_winner=announced_winner,
        problems=shown,
        problems_omitted=len(problems) - len(shown),
        checks=audit.checks,
        listed=_is_listed(record.host, evidence),
        cancel_reason=_cancel_reason(record) if status == "cancelled" else None,
        test=bool(record.settings and record.settings.test),
        opened_at=(record.opening or record.announcements[0]).time,
        open_seen=evidence.seen.get(record.opening.id) if record.opening else None,
        started_at=record.start.time if record.start else None,
        ended_at=record.end.time if record.end else None,
        settings=_settings(record.settings) if record.settings else None,
        dm_pubkey=record.dm_pubkey,
        signups=story.sign_ups(),
        signup_count=len(audit.record.sign_ups),
        players=story.players,
        alive=story.alive,
        removed=story.removed,
        roles={player: roles[player] for player in story.players if player in roles} if roles else None,
        phase=str(running[0]) if running else None,
        deadline=running[1].deadline if running else None,
        timeline=story.periods,
        periods_omitted=len(audit.record.sequence) - len(story.periods),
        reading=audit.replay.reading if audit.replay else None,
    )


def _is_listed(host: str, evidence: Evidence) -> bool:
    """V8."""
    return host in evidence.listed_hosts or any(
        event.pubkey == host and proves_l1(event) and not evidence.is_far_future(event)
        for event in evidence.events
    )


def _cancel_reason(record: Record) -> str | None:
    reason = record.cancel.says.reason if record.cancel else None
    if not isinstance(reason, str):
        return None
    return shortened(reason.strip(), _MAX_NOTE_LENGTH) or None


def _settings(opening: Open) -> Settings:
    discussion_s = opening.discussion_secs if type(opening.discussion_secs) is int else 0
    return Settings(
        min=clamped(opening.min),
        max=clamped(opening.max),
        signup_deadline=opening.signup_deadline,
        phase_secs=opening.phase_secs,
        max_strikes=clamped(opening.max_strikes),
        bare_abstain=bool(opening.bare_abstain),
        note=shortened(opening.note, _MAX_NOTE_LENGTH),
        discussion_secs=min(max(discussion_s, 0), opening.phase_secs),
        host_bots=opening.host_bots is True,
    )
