"""A Werewolf verdict as text for a terminal."""

from collections.abc import Iterator

from arbiter.text import printable
from engine.werewolf.verdict import Period, Verdict
from engine.werewolf.wording import short

_VERBS = {"kill": "attacks", "see": "checks", "protect": "protects"}


def report(verdict: Verdict) -> str:
    """The summary, the players, the timeline, and each problem with the events that show it."""
    return "\n".join(map(printable, _lines(verdict)))


def label(verdict: Verdict, pubkey: str | None) -> str:
    """Anyone can take any name, so the start of the key always goes with it."""
    name = verdict.names.get(pubkey or "")
    return f"{name} ({short(pubkey)})" if name else short(pubkey)


def _lines(verdict: Verdict) -> Iterator[str]:
    yield f"Werewolf {verdict.id}: {verdict.status}{' (a test game)' if verdict.test else ''}"
    yield verdict.summary
    yield f"Host: {verdict.host}{'' if verdict.listed else ' (not known to be L1, so unlisted)'}"
    if verdict.events_alone:
        yield f"On the events alone, without the times at which they arrived, it is {verdict.events_alone}."
    yield from story_lines(verdict)
    if verdict.checks:
        yield from ("", "Checks")
        yield from (f"  {check.result:<9}  {check.claim}" for check in verdict.checks)
    if verdict.problems:
        yield from ("", "Problems")
    for problem in verdict.problems:
        yield f"  {problem.code}: {problem.message}"
        yield from (f"    event {event_id}" for event_id in problem.events)
    if verdict.problems_omitted:
        yield f"  {verdict.problems_omitted} more problems are not shown"


def story_lines(verdict: Verdict) -> Iterator[str]:
    """The players and the timeline. The lines hold strangers' text, not yet made printable."""
    seated = verdict.players or [entry.pubkey for entry in verdict.signups]
    if seated:
        yield from ("", "Players" if verdict.players else "Signed up")
    for player in seated:
        role = (verdict.roles or {}).get(player)
        fate = "removed" if player in verdict.removed else "dead"
        notes = [role, fate if verdict.players and player not in verdict.alive else None]
        yield "  " + ", ".join([label(verdict, player), *filter(None, notes)])
    if verdict.periods_omitted:
        yield from ("", f"The first {verdict.periods_omitted} days and nights are not shown")
    for period in verdict.timeline:
        yield from ("", period.phase)
        yield from (f"  {line}" for line in _period_lines(verdict, period))


def _period_lines(verdict: Verdict, period: Period) -> Iterator[str]:
    for speech in period.speeches:
        yield f'{label(verdict, speech.player)} says: "{speech.text}{"…" if speech.cut else ""}"'
    if period.speeches_omitted:
        yield f"{period.speeches_omitted} more speeches are not shown"
    for vote in period.votes:
        choice = f"votes for {label(verdict, vote.target)}" if vote.target else "abstains"
        yield f"{label(verdict, vote.player)} {choice}"
    for action in period.actions:
        answer = f", and is told {action.answer}" if action.answer else ""
        verb = _VERBS[action.action]
        yield f"{label(verdict, action.player)} {verb} {label(verdict, action.target)}{answer}"
    if period.result:
        fate = "killed" if period.kind == "night" else "eliminated"
        yield f"Result: {label(verdict, period.result.victim)} is {fate}"
        yield from (f"Strikes remove {label(verdict, player)}" for player in period.result.removed)
