"""Werewolf's side of `engine.game.Game`. Here a game's id is `<host>/<id>`, as anyone can reuse an id (V1).

| Topic | Holds |
| --- | --- |
| `werewolf/<host>/<id>` | that host's announcements |
| `table/<id>` | sign-ups, speeches and votes, which name no host |
| `dm/<key>` | DMs from or to a game's DM key |
| `work/<host>` | events that show the host to be L1 (V8) |
"""

from collections.abc import Sequence

from engine.events import Event, Filter, is_hex32
from engine.evidence import Evidence
from engine.game import Filing, Outline, TopicType
from engine.nip04 import DM
from engine.profiles import profile_topic
from engine.werewolf import rating
from engine.werewolf.judge import judge
from engine.werewolf.messages import Open, PhaseStart, Result, Reveal, Start, read_announcement, type_of
from engine.werewolf.protocol import (
    ANNOUNCEMENT,
    MAX_PLAYERS,
    SIGN_UP,
    SPEECH,
    TABLE_KINDS,
    VOTE,
    Phase,
    is_game_id,
    proves_l1,
)
from engine.werewolf.verdict import Verdict

NAME = "werewolf"
RATING = rating
STAGES = ((ANNOUNCEMENT,), (SIGN_UP,), (SPEECH, VOTE))
ALERT_KINDS: tuple[int, ...] = ()
WORK_PAGES = 4

_MAX_DM_KEYS = 3  # A second one already fails the game.


def game_key(host: str, game_id: str) -> str:
    return f"{NAME}/{host}/{game_id}"


def announcement_filters(names: Sequence[str]) -> list[Filter]:
    pairs = [name.partition("/") for name in names]
    hosts, ids = sorted({pair[0] for pair in pairs}), sorted({pair[2] for pair in pairs})
    return [{"kinds": [ANNOUNCEMENT], "authors": hosts, "#g": ids}]


def table_filters(game_ids: Sequence[str]) -> list[Filter]:
    return [{"kinds": list(TABLE_KINDS), "#g": list(game_ids)}]


def dm_filters(keys: Sequence[str]) -> list[Filter]:
    """Kind 4 alone: mixed with other kinds, a relay withholds DMs without saying so."""
    return [{"kinds": [DM], "authors": list(keys)}, {"kinds": [DM], "#p": list(keys)}]


def work_filters(hosts: Sequence[str]) -> list[Filter]:
    """One each, so that a talkative host does not use up another's pages."""
    return [{"authors": [host]} for host in hosts]


TOPIC_TYPES = {
    NAME: TopicType(announcement_filters),
    "table": TopicType(table_filters),
    "dm": TopicType(dm_filters, broadcast=False, pushed=True),
    "work": TopicType(work_filters, broadcast=False, max_pages=WORK_PAGES),
}


def filings(event: Event) -> list[Filing]:
    found = [Filing(f"work/{event.pubkey}", "work")] if proves_l1(event) else []
    if event.kind == ANNOUNCEMENT:
        found += _announcement_filings(event)
    elif event.kind in TABLE_KINDS:
        slot = f"{event.kind}-{Phase.named(event.tag('phase'))}"
        found += [Filing(f"table/{game_id}", slot) for game_id in _game_ids(event)]
    elif event.kind == DM and is_hex32(recipient := event.tag("p")):
        found.append(Filing(f"dm/{event.pubkey}", f"to-{recipient[:16]}"))
        if recipient != event.pubkey:
            found.append(Filing(f"dm/{recipient}", "dm"))
    return found


def _game_ids(event: Event) -> list[str]:
    return [game_id for game_id in event.tag_values("g") if is_game_id(game_id)]


def _announcement_filings(event: Event) -> list[Filing]:
    """Any announcement opens its game, so that a record which lacks the `open` is judged too.

    It belongs to every game that it names (E2) but opens only the first, or one event could open thousands.
    """
    message = read_announcement(event)
    if message is None:
        return []
    slot = type_of(message) + (f"-{message.phase}" if isinstance(message, PhaseStart | Result) else "")
    return [
        Filing(game_key(event.pubkey, game_id), slot, opens=place == 0)
        for place, game_id in enumerate(_game_ids(event))
    ]


def further_topics(game_id: str, home: Sequence[Event]) -> list[str]:
    host, _, bare_id = game_id.partition("/")
    messages = map(read_announcement, sorted(home, key=lambda event: (event.created_at, event.id)))
    naming = [message for message in messages if isinstance(message, Open | Start | Reveal)]
    naming.sort(key=lambda message: not isinstance(message, Start))
    dm_keys = list(dict.fromkeys(message.dm_pubkey for message in naming if message.dm_pubkey))
    return [f"table/{bare_id}", f"work/{host}", *(f"dm/{key}" for key in dm_keys[:_MAX_DM_KEYS])]


def verdict(game_id: str, evidence: Evidence) -> Verdict | None:
    host, _, bare_id = game_id.partition("/")
    return judge(host, bare_id, evidence)


def outline(verdict: Verdict) -> Outline:
    seated = verdict.players or [entry.pubkey for entry in verdict.signups]
    closed = sum(period.result is not None for period in verdict.timeline)
    return Outline(
        status=verdict.status,
        progress=f"{len(seated)}-{len(verdict.timeline)}-{closed}",
        settled=verdict.status in ("verified", "failed", "cancelled"),
        members=sorted({verdict.host, verdict.dm_pubkey or verdict.host, *seated}),
        lists=_lists(verdict),
        listed_at=verdict.opened_at,
        lookups=[profile_topic(key) for key in dict.fromkeys([verdict.host, *seated[:MAX_PLAYERS]])],
    )


def _lists(verdict: Verdict) -> list[str]:
    names = [f"{NAME}-id/{verdict.id}"]
    if verdict.status == "failed":
        names.append(f"{NAME}-host/{verdict.host}/status/failed")
    if verdict.listed:
        names += [NAME, f"{NAME}/status/{verdict.status}"]
        names += [f"{NAME}/player/{key}" for key in dict.fromkeys([verdict.host, *verdict.players])]
    return names
