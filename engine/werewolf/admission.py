"""Which events of a crowded Werewolf topic are kept. `engine.admission` explains how a topic is sorted.

A seated player always keeps `FLOOD` votes in a phase and `FLOOD` DMs. The verifier knows that a player
who has sent that many may have sent more, and doubts a wrong result instead of convicting the host.
It does not count far-future events (E3), so those have shelves of their own. These keep the earliest
dated: by the time that a dropped one could count, the `FLOOD` that were kept count too.

Only the host's own flood is recorded as a loss, since it could hide a second announcement or DM.
"""

from engine import jsontext
from engine.admission import KIB, MIB, Allowance, Crowd, Held, Progress, Shelves, Sorting, abridged
from engine.events import MAX_EVENT_BYTES, Event
from engine.evidence import Evidence
from engine.werewolf.ballots import FLOOD
from engine.werewolf.messages import name_in
from engine.werewolf.protocol import ABSTAIN, ANNOUNCEMENT, MIN_PLAYERS, SIGN_UP, SPEECH, VOTE, Phase
from engine.werewolf.record import Record
from engine.werewolf.timeline import MAX_SPEECH_LENGTH

HOST = Allowance(events=2000, bytes=2 * MIB, body_bytes=MIB)
VOTES_A_PHASE = Allowance(events=FLOOD, bytes=FLOOD * 4 * KIB, body_bytes=16 * KIB)
SPEECHES = Allowance(events=500, bytes=512 * KIB, body_bytes=512 * KIB)
SIGN_UPS = Allowance(events=16, bytes=32 * KIB, body_bytes=16 * KIB)
FIRST_DMS = Allowance(events=FLOOD, bytes=FLOOD * 4 * MAX_EVENT_BYTES)
FURTHER_DMS = Allowance(events=200, bytes=128 * KIB)
PROOFS_OF_WORK = Allowance(events=2, bytes=MIB, body_bytes=MIB)
MAX_DAYS = 100
LOST_FROM_HOST = "host"


def sort_announcements(crowd: Crowd) -> Sorting:
    shelves = Shelves(crowd)
    for held in crowd.held:
        _shelve_for_host(shelves, held)
    return shelves.sorting


def sort_table(crowd: Crowd) -> Sorting:
    shelves, members = Shelves(crowd), set(crowd.members)
    for held in _far_future_last(crowd):
        event = held.event
        shelf = _table_shelf(event) if event.pubkey in members else None
        if shelf is None:
            shelves.put_sample(held)
        elif not shelves.put(held, f"{_owner(event, crowd)} {shelf[0]}", shelf[1]):
            shelves.drop(held)
    return shelves.sorting


def sort_dms(crowd: Crowd) -> Sorting:
    shelves, members = Shelves(crowd), set(crowd.members)
    for held in _far_future_last(crowd):
        author, owner = held.event.pubkey, _owner(held.event, crowd)
        if author == crowd.name:
            _shelve_for_host(shelves, held)
        elif author not in members:
            shelves.put_sample(held)
        elif not (shelves.put(held, owner, FIRST_DMS) or shelves.put(held, f"{owner} more", FURTHER_DMS)):
            shelves.drop(held)
    return shelves.sorting


def sort_work(crowd: Crowd) -> Sorting:
    """One proof is enough, and the earliest dated is the least likely to be `far-future`."""
    shelves = Shelves(crowd)
    for held in sorted(crowd.held, key=lambda held: held.event.created_at):
        if not shelves.put(held, "work", PROOFS_OF_WORK):
            shelves.drop(held)
    return shelves.sorting


def progress(game_id: str, evidence: Evidence) -> Progress:
    """Anyone can announce a start, so it takes players' sign-ups to show that a game was played."""
    host, _, bare_id = game_id.partition("/")
    record = Record.of(host, bare_id, evidence)
    if record is None:
        return "untaken"
    signed_up = {event.pubkey for event in record.table_events if event.kind == SIGN_UP}
    if len(signed_up.intersection(record.players)) >= MIN_PLAYERS:
        return "played"
    return "taken" if signed_up else "untaken"


def abridge(event: Event) -> Event:
    if event.kind == ANNOUNCEMENT:
        return abridged(event, event.content)
    tags = [(name, (event.tag(name) or "")[:100]) for name in ("phase", "p")]
    if event.kind == SIGN_UP:
        return abridged(event, jsontext.dumps({"name": name_in(event)}))
    if event.kind == SPEECH:
        # One character more than the timeline shows, so that it can tell that the speech was cut.
        return abridged(event, event.content[: MAX_SPEECH_LENGTH + 1], tags)
    return abridged(event, ABSTAIN if event.content == ABSTAIN else "", tags)


def _far_future_last(crowd: Crowd) -> list[Held]:
    """The others stay in order of arrival."""
    is_far_future = crowd.evidence.is_far_future
    return sorted(crowd.held, key=lambda held: held.event.created_at if is_far_future(held.event) else 0)


def _owner(event: Event, crowd: Crowd) -> str:
    return f"{event.pubkey} far-future" if crowd.evidence.is_far_future(event) else event.pubkey


def _shelve_for_host(shelves: Shelves, held: Held) -> None:
    if not shelves.put(held, "host", HOST):
        shelves.lose(held, LOST_FROM_HOST)


def _table_shelf(event: Event) -> tuple[str, Allowance] | None:
    if event.kind == SIGN_UP:
        return "sign-ups", SIGN_UPS
    phase = Phase.named(event.tag("phase"))
    if phase is None or phase.is_night or phase.n > MAX_DAYS:
        return None
    return (str(phase), VOTES_A_PHASE) if event.kind == VOTE else ("speeches", SPEECHES)
