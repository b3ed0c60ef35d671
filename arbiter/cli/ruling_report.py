"""What `arbiter verify` says of a match's results and rulings, for a terminal."""

from collections.abc import Sequence

from arbiter.nostr.nip19 import npub
from engine.dates import utc
from engine.gomoku.checking import WRONG_OUTCOME, CheckedMatch, Contradiction, WitnessedRuling
from engine.gomoku.verdict import Graded, Verdict
from engine.gomoku.wording import COLOURS

_MAX_REMARKS = 5
"""Of each sort, since anyone can sign rulings. The lists themselves are whole."""


def statements(verdict: Verdict) -> list[str]:
    """A section that lists every result with its grade, and one for every ruling."""
    sections = []
    for heading, entries in (("Results:", verdict.results), ("Rulings:", verdict.rulings)):
        if entries:
            sections.append("\n".join([heading, *(_entry(entry, verdict) for entry in entries)]))
    return sections


def notes(checked: CheckedMatch, trust: Sequence[str]) -> list[str]:
    """What the reader needs in order to weigh the grades."""
    rulings = checked.verdict.rulings
    found = _on_trust(checked, trust)
    if not checked.trusted:
        upheld = [ruling for ruling in rulings if _needs_its_tags(ruling)]
        found += _first_few(
            [
                f"Ruling {ruling.id} is right if its signer saw the events when it says, which is only that"
                f" signer's word. If you trust it, add --trust {npub(ruling.author)}."
                for ruling in upheld
            ]
        )
    found += _first_few(
        [
            f"Ruling {ruling_id} lists {_events(count)} that could not be found, so its grades may be unfair."
            for ruling_id, count in checked.missing.items()
        ]
    )
    if any(ruling.grade in WRONG_OUTCOME and not isinstance(ruling, WitnessedRuling) for ruling in rulings):
        found.append(
            "A ruling with no seen tags looks wrong. It may have been right, and the match rewritten"
            " afterwards. That can be checked only from its arbiter's evidence: run arbiter verify on"
            f" that arbiter's /api/v1/matches/{checked.verdict.id}/evidence."
        )
    if any(isinstance(ruling, WitnessedRuling) and not ruling.witnessed_grade for ruling in rulings):
        found.append(
            "There are too many rulings to check each by its seen tags. A ruling is checked first if you"
            " name its signer with --trust."
        )
    return found


def warnings(checked: CheckedMatch) -> list[str]:
    """The trusted ruling's comes first, and then those that change a grade."""
    ordered = sorted(
        checked.contradictions,
        key=lambda each: (each.ruling.id != checked.trusted, not _needs_its_tags(each.ruling)),
    )
    return _first_few([_warning(contradiction, checked) for contradiction in ordered])


def _entry(entry: Graded, verdict: Verdict) -> str:
    grade: str = entry.grade
    if isinstance(entry, WitnessedRuling):
        grade += f"; by its own seen tags: {entry.witnessed_grade or 'not checked'}"
    signer = {verdict.first: "Black", verdict.second: "White"}.get(entry.author) or npub(entry.author)
    lines = [f"  {entry.id}  {grade}", f"    {_claim(entry)}, signed by {signer}, timed {utc(entry.time)}"]
    return "\n".join(lines)


def _claim(entry: Graded) -> str:
    if entry.result is None:
        return "No readable statement"
    ending = "A draw" if entry.result == "draw" else f"{COLOURS[entry.result]} wins"
    return f"{ending} after {entry.plies} {'ply' if entry.plies == 1 else 'plies'}"


def _on_trust(checked: CheckedMatch, trust: Sequence[str]) -> list[str]:
    if not checked.trusted:
        unused = trust and checked.verdict.rulings
        return ["No ruling by a trusted key has seen tags, so --trust changes nothing."] if unused else []
    note = f"This verdict takes the word of ruling {checked.trusted} on when each event was seen."
    if checked.left_out:
        note += f" It leaves out {_events(checked.left_out)} that the ruling does not list, as later than it."
    return [note]


def _needs_its_tags(ruling: Graded) -> bool:
    return isinstance(ruling, WitnessedRuling) and ruling.witnessed_grade == "right" != ruling.grade


def _warning(contradiction: Contradiction, checked: CheckedMatch) -> str:
    ruling, events = contradiction.ruling, contradiction.events
    text = f"Warning: the file's unsigned seen times contradict the signed tags of ruling {ruling.id}"
    text += f" on {_events(len(events))}, such as {events[0]}." if events else "."
    if ruling.witnessed_grade not in (ruling.grade, None):
        text += f" It is {ruling.grade} by the file's times, and {ruling.witnessed_grade} by its own."
    if checked.trusted:
        return f"{text} The verdict goes by the trusted ruling."
    return f"{text} The verdict goes by the file; --trust {npub(ruling.author)} goes by the ruling."


def _events(count: int) -> str:
    return "1 event" if count == 1 else f"{count:,} events"


def _first_few(remarks: list[str]) -> list[str]:
    rest = len(remarks) - _MAX_REMARKS
    return remarks[:_MAX_REMARKS] + ([f"The same goes for {rest:,} more of the rulings."] if rest > 0 else [])
