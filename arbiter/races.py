"""The record of a race: the rulings on one disputed match, which of them won, and our part in it.

Nothing is stored for it. It is put together from the match's verdict, the rulings' events and our outbox,
for the API, the page and the log alike.
"""

from typing import Annotated, Literal

from msgspec import Struct

from engine.gomoku import race_lists
from engine.gomoku.pipeline import match_ref
from engine.gomoku.verdict import Grade, Graded, Verdict
from engine.jsontext import means
from engine.selection import Held
from workers.store import Store, archive, lists, outbox, races

SUSPECT_AFTER_S = 5
"""Well above a relay's delay, and the error of a clock that is looked after."""

WonBy = Literal["only-correct", "earliest", "lowest-id"]
OurPart = Literal["won", "lost", "sent-nothing", "before-us", "undecided"]

_OUR_PARTS: dict[OurPart, str] = {
    "won": "We won",
    "lost": "We lost",
    "sent-nothing": "We sent nothing, because a rival was first",
    "before-us": "It was settled before this arbiter watched",
}
_WINS: dict[WonBy, str] = {
    "only-correct": "was the only correct one",
    "earliest": "was the earliest correct one",
    "lowest-id": "had the lowest id of the correct ones of its second",
}


class ArbiterRecord(Struct):
    """How one key has ruled, over all the disputed matches that this arbiter holds."""

    pubkey: Annotated[str, means("The key that signed.")]
    right: Annotated[int, means("The matches on which it signed a correct ruling.")]
    wrong: Annotated[int, means("The matches on which it signed one that the replay refutes.")]


class RaceEntry(Struct):
    """One ruling in a race."""

    id: Annotated[str, means("The ruling's event id. In a tie, the lowest wins.")]
    arbiter: Annotated[ArbiterRecord, means("Who signed it.")]
    is_ours: Annotated[bool, means("This arbiter signed it.")]
    date: Annotated[int, means("Its `created_at`, which its signer chose.")]
    time: Annotated[int, means("The second that it counts from: its date, unless W1 applies.")]
    seen: Annotated[
        float | None,
        means("The last moment at which the relay was known not to have it. Null if unknown."),
    ]
    looks_backdated: Annotated[bool, means(f"It is dated over {SUSPECT_AFTER_S} seconds before its `seen`.")]
    grade: Annotated[Grade, means("`right`, or why it does not count.")]


class Race(Struct):
    """The rulings on one disputed Gomoku match."""

    match: Annotated[str, means("The match id.")]
    due: Annotated[int | None, means("When a ruling fell due. Null if the match has no outcome.")]
    rulings: Annotated[list[RaceEntry], means("The rulings, the earliest first. At most 50.")]
    winner: Annotated[str | None, means("The id of the ruling that settled the match, if any.")]
    won_by: Annotated[WonBy | None, means("What put the winner ahead of the other rulings.")]
    our_part: Annotated[
        OurPart,
        means(
            "`sent-nothing` means that a rival was first, `before-us` that it ruled before this arbiter "
            "watched, which counts as no race of ours, and `undecided` that nobody has won."
        ),
    ]
    summary: Annotated[str, means("Who won and why, in a sentence.")]


def race_of(store: Store, verdict: Verdict) -> Race:
    assert verdict.dispute, "only a disputed match has a race"
    game_ref = match_ref(verdict.id)
    held = archive.held_by_id(store, [ruling.id for ruling in verdict.rulings])
    rulings = [ruling for ruling in verdict.rulings if ruling.id in held]  # A sort may have dropped junk.
    records = _records(store, [ruling.author for ruling in rulings])
    ours = races.our_event_ids(store, game_ref, [each.event for each in held.values()])
    entries = [_entry(each, held[each.id], records[each.author], each.id in ours) for each in rulings]
    won_by, our_part = _won_by(verdict), _our_part(store, verdict)
    summary = _summary(verdict, won_by, our_part)
    return Race(verdict.id, verdict.dispute.due, entries, verdict.ruling, won_by, our_part, summary)


def _records(store: Store, pubkeys: list[str]) -> dict[str, ArbiterRecord]:
    rights = lists.sizes(store, [race_lists.ruled_rightly_by(pubkey) for pubkey in pubkeys])
    wrongs = lists.sizes(store, [race_lists.ruled_wrongly_by(pubkey) for pubkey in pubkeys])
    return {row[0]: ArbiterRecord(*row) for row in zip(pubkeys, rights, wrongs, strict=True)}


def _entry(ruling: Graded, held: Held, arbiter: ArbiterRecord, is_ours: bool) -> RaceEntry:
    date = held.event.created_at
    # A date is rounded down, so its second has to pass before it can be late.
    looks_backdated = held.seen is not None and int(held.seen) - date > SUSPECT_AFTER_S
    return RaceEntry(ruling.id, arbiter, is_ours, date, ruling.time, held.seen, looks_backdated, ruling.grade)


def _won_by(verdict: Verdict) -> WonBy | None:
    if verdict.ruling is None:
        return None
    winner, *others = (ruling for ruling in verdict.rulings if ruling.grade == "right")
    rivals = [ruling for ruling in others if ruling.author != winner.author]
    if not rivals:
        return "only-correct"
    return "lowest-id" if rivals[0].time == winner.time else "earliest"


def _our_part(store: Store, verdict: Verdict) -> OurPart:
    game_ref = match_ref(verdict.id)
    if verdict.ruling is None:
        return "undecided"
    if races.is_won(store, game_ref):
        return "won"
    was_sent = any(ruling.was_sent for ruling in outbox.signed(store, game_ref))
    if was_sent:
        return "lost"
    return "sent-nothing" if races.is_lost(store, game_ref) else "before-us"


def _summary(verdict: Verdict, won_by: WonBy | None, our_part: OurPart) -> str:
    if won_by:
        return f"{_OUR_PARTS[our_part]}: {'our' if our_part == 'won' else 'their'} ruling {_WINS[won_by]}."
    if verdict.settled_by == "agreement":
        return "Nobody won: the players agreed on a result, which overrides any ruling."
    return "Nobody has won yet: no ruling so far counts."
