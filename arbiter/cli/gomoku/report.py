"""A Gomoku verdict as plain text for a terminal."""

from arbiter.nostr.nip19 import npub, short_npub
from engine.dates import utc
from engine.events import is_hex32
from engine.gomoku.inbox import GomokuItem
from engine.gomoku.verdict import EventsAlone, Verdict
from engine.gomoku.wording import describe, diagram

MAX_IGNORED_SHOWN = 20


def report(verdict: Verdict) -> str:
    """The players, the board, the verdict in a sentence, and the events that did not count."""
    sections = [_heading(verdict), _board(verdict), _finding(verdict), _ignored(verdict)]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def listing(verdict: Verdict) -> str:
    """One line of a list of matches."""
    white = verdict.second or verdict.invited
    if not white:
        against = "anyone"
    elif is_hex32(white):
        against = short_npub(white)
    else:
        against = "nobody"
    return f"{verdict.id}  {verdict.status:10}  {short_npub(verdict.first)} v {against:15}  {verdict.summary}"


def inbox_line(item: GomokuItem) -> str:
    """The type and the match id come first, for a shell's `read`."""
    deadline = f" The deadline is {utc(item.deadline)}." if item.deadline else ""
    return f"{item.type:13}  {item.id}  v {short_npub(item.opponent)}  {item.summary}{deadline}"


def _heading(verdict: Verdict) -> list[str]:
    if verdict.second:
        white = npub(verdict.second)
    elif is_hex32(verdict.invited):
        white = f"{npub(verdict.invited)} (invited)"
    else:
        white = "nobody: the invitation names no valid key" if verdict.invited else "open to anyone"
    return [f"Match     {verdict.id}", f"Black (X) {npub(verdict.first)}", f"White (O) {white}"]


def _board(verdict: Verdict) -> list[str]:
    return diagram(verdict.moves, verdict.winning_line) if verdict.second else []


def _finding(verdict: Verdict) -> list[str]:
    if verdict.events_alone is None:
        return [verdict.summary]
    return [verdict.summary, _on_events_alone(verdict.events_alone, verdict.second)]


def _on_events_alone(alone: EventsAlone, second: str | None) -> str:
    found = describe(alone.outcome) if alone.outcome else f"No outcome (the match is {alone.status})"
    white = f", with {npub(alone.second)} as White" if alone.second and alone.second != second else ""
    return f"On the signed dates alone, without when each event was seen: {found}{white}."


def _ignored(verdict: Verdict) -> list[str]:
    if not verdict.ignored:
        return []
    # Anyone can add a stranger's events, and they must not push the players' own out of view.
    ignored = sorted(verdict.ignored, key=lambda entry: entry.why in ("not-a-player", "not-invited"))
    colours = {verdict.first: "Black", verdict.second: "White"}
    lines = [
        f"  {entry.id}  {entry.why}: {entry.detail} ({colours.get(entry.author) or short_npub(entry.author)})"
        for entry in ignored[:MAX_IGNORED_SHOWN]
    ]
    rest = len(ignored) - MAX_IGNORED_SHOWN
    if rest > 0:
        lines.append(f"  and {rest:,} more, which --json lists")
    return ["Ignored events:", *lines]
