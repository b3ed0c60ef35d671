"""Which events of a large Werewolf topic the verifier is given. `engine.selection` says why.

A seated player's first `FLOOD` votes in a phase and first `FLOOD` DMs are always selected. The verifier knows
that a player who has sent that many may have sent more, and doubts a wrong result instead of convicting the
host. It does not count far-future events (E3), so those have limits of their own.

Only the host's own flood cuts a selection, since it could hide a second announcement or DM.
"""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator

from engine import jsontext
from engine.events import Event
from engine.nip04 import DM
from engine.selection import Crowd, Held, Selection, abridged
from engine.werewolf.ballots import FLOOD
from engine.werewolf.messages import name_in
from engine.werewolf.protocol import (
    ABSTAIN,
    ANNOUNCEMENT,
    MAX_PLAYERS,
    SIGN_UP,
    SPEECH,
    TABLE_KINDS,
    VOTE,
    Phase,
)
from engine.werewolf.record import Record
from engine.werewolf.timeline import MAX_SPEECH_LENGTH

MAX_HOST_BYTES = 32 * 2**20
"""Of its announcements, and again of its DMs. Each counts as its content and `_EVENT_BYTES`."""
MAX_SPEECHES, MAX_DAYS = 500, 100
MAX_SHORT_DMS, SHORT_DM_LENGTH = 200, 1024
_EVENT_BYTES = 300

Group = tuple[Hashable, int] | None
"""What an event counts towards, and how many of those are selected. None if it cannot count."""


def select_announcements(crowd: Crowd) -> Selection:
    return _within_the_hosts_limit(crowd.signed_by(crowd.name.partition("/")[0], [ANNOUNCEMENT]))


def select_table(crowd: Crowd) -> Selection:
    def group_of(event: Event) -> Group:
        if event.kind == SIGN_UP:
            return SIGN_UP, FLOOD
        phase = Phase.named(event.tag("phase"))
        if phase is None or phase.is_night or phase.n > MAX_DAYS:
            return None
        return (phase, FLOOD) if event.kind == VOTE else (SPEECH, MAX_SPEECHES)

    return Selection([*_players_events(crowd, TABLE_KINDS, group_of), *crowd.first([SIGN_UP], crowd.samples)])


def select_dms(crowd: Crowd) -> Selection:
    def group_of(dm: Event) -> Group:
        return ("short", MAX_SHORT_DMS) if len(dm.content) <= SHORT_DM_LENGTH else ("long", FLOOD)

    from_host = _within_the_hosts_limit(crowd.signed_by(crowd.name, [DM]))
    return from_host._replace(held=[*from_host.held, *_players_events(crowd, [DM], group_of)])


def select_work(crowd: Crowd) -> Selection:
    """One proof is enough, and the earliest dated is the least likely to be `far-future`."""
    return Selection([min(crowd.by_signer(crowd.kinds()), key=lambda held: held.event.created_at)])


def _within_the_hosts_limit(signed: Iterable[Held]) -> Selection:
    selected, room = list[Held](), MAX_HOST_BYTES
    for held in signed:
        room -= len(held.event.content) + _EVENT_BYTES
        if room < 0:
            return Selection(selected, is_cut=True)
        selected.append(held)
    return Selection(selected)


def _players_events(
    crowd: Crowd, kinds: Collection[int], group_of: Callable[[Event], Group]
) -> Iterator[Held]:
    """A host who seats more than the table holds has failed already."""
    host, _, game_id = crowd.game_id.partition("/")
    evidence = crowd.evidence(crowd.home)
    record = Record.of(host, game_id, evidence)
    for player in record.players[: MAX_PLAYERS + 1] if record else ():
        counts: Counter[Hashable] = Counter()
        for held in crowd.signed_by(player, kinds):
            group = group_of(held.event)
            if group:
                name = group[0], evidence.is_far_future(held.event)
                counts[name] += 1
                if counts[name] <= group[1]:
                    yield held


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
