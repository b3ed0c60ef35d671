"""Werewolf's side of `engine.game.Game`. Here a game's id is `<host>/<id>`, as anyone can reuse an id (V1).

| Topic | Holds |
| --- | --- |
| `werewolf/<host>/<id>` | that host's announcements |
| `table/<id>` | sign-ups, speeches and votes, which name no host |
| `dm/<key>` | DMs from or to a game's DM key |
| `work/<host>` | events that show the host to be L1 (V8) |
"""

from collections.abc import Container, Sequence

from msgspec.structs import replace

from engine.events import Event, Filter, is_hex32
from engine.evidence import Evidence
from engine.game import Filing, InboxPlace, Outline, Quota, TopicType
from engine.nip04 import DM
from engine.profiles import profile_topic, searchable
from engine.werewolf import rating, selection
from engine.werewolf.hiding import without_words_of as without_words_of
from engine.werewolf.inbox import inbox as inbox
from engine.werewolf.judge import judge, unconvicted_while_unread
from engine.werewolf.messages import Open, Reveal, Start, read_announcement
from engine.werewolf.protocol import (
    ANNOUNCEMENT,
    MAX_PLAYERS,
    MIN_PLAYERS,
    SIGN_UP,
    SPEECH,
    TABLE_KINDS,
    VOTE,
    is_game_id,
    proves_l1,
)
from engine.werewolf.secrecy import is_any_disclosed, without_secrets
from engine.werewolf.verdict import Problem, Verdict
from engine.werewolf.wording import summarise

NAME = "werewolf"
RATING = rating
STAGES = ((ANNOUNCEMENT,), (SIGN_UP,), (SPEECH, VOTE))
ALERT_KINDS: tuple[int, ...] = ()
WORK_PAGES = 4

_SHARED_LISTS = [NAME, f"{NAME}/status/open"]
_REGISTRATION_KINDS = [0, 1, 30078]
"""Its kind is unpublished. These are the likely ones, and a host's moves must not bury them."""
_MAX_NAMED = 20
_MAX_DM_KEYS = 3  # A second one already fails the game.


def werewolf_ref(host: str, game_id: str) -> str:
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
    """Apart for each, so that a talkative host does not use up another's pages."""
    anything: list[Filter] = [{"authors": [host]} for host in hosts]
    return anything + [{"authors": [host], "kinds": _REGISTRATION_KINDS} for host in hosts]


TOPIC_TYPES = {
    NAME: TopicType(
        announcement_filters,
        select=selection.select_announcements,
        abridge=selection.abridge,
        public_part=without_secrets,
        hold_back=unconvicted_while_unread,
    ),
    "table": TopicType(table_filters, select=selection.select_table, abridge=selection.abridge),
    "dm": TopicType(
        dm_filters,
        broadcast=False,
        pushed=True,
        select=selection.select_dms,
        is_any_disclosed=is_any_disclosed,
    ),
    "work": TopicType(work_filters, broadcast=False, max_pages=WORK_PAGES, select=selection.select_work),
}


def filings(event: Event) -> list[Filing]:
    found = [Filing(f"work/{event.pubkey}")] if proves_l1(event) else []
    if event.kind == ANNOUNCEMENT:
        found += _announcement_filings(event)
    elif event.kind in TABLE_KINDS:
        found += [Filing(f"table/{game_id}") for game_id in _game_ids(event)]
    elif event.kind == DM and is_hex32(event.tag("p")):
        found += [Filing(f"dm/{party}") for party in dict.fromkeys([event.pubkey, event.tag("p")])]
    return found


def _game_ids(event: Event) -> list[str]:
    return [game_id for game_id in event.tag_values("g") if is_game_id(game_id)]


def _announcement_filings(event: Event) -> list[Filing]:
    """Any announcement opens its game, so that a record which lacks the `open` is judged too.

    It belongs to every game that it names (E2) but opens only the first, or one event could open thousands.
    """
    if read_announcement(event) is None:
        return []
    game_ids = _game_ids(event)
    return [Filing(werewolf_ref(event.pubkey, game_id), opens=game_id == game_ids[0]) for game_id in game_ids]


def further_topics(game_id: str, home: Sequence[Event]) -> list[str]:
    host, _, bare_id = game_id.partition("/")
    messages = map(read_announcement, sorted(home, key=lambda event: (event.created_at, event.id)))
    naming = [message for message in messages if isinstance(message, Open | Start | Reveal)]
    naming.sort(key=lambda message: not isinstance(message, Start))
    dm_keys = list(dict.fromkeys(message.dm_pubkey for message in naming if message.dm_pubkey))
    return [f"table/{bare_id}", f"work/{host}", *(f"dm/{pubkey}" for pubkey in dm_keys[:_MAX_DM_KEYS])]


def verdict(game_id: str, evidence: Evidence, *, compiled: bool = False) -> Verdict | None:
    host, _, bare_id = game_id.partition("/")
    return judge(host, bare_id, evidence)


def for_store(verdict: Verdict, *, is_cut: bool, unread: Container[str]) -> Verdict:
    """What the host signed past our limit may hide a contradiction."""
    if verdict.status != "verified" or not is_cut:
        return verdict
    problem = Problem("missing", "The host signed more than this arbiter reads.", [])
    verdict = replace(verdict, status="unverifiable", ok=False, winner=None, problems=[problem])
    return replace(verdict, summary=summarise(verdict))


def warm_up() -> None:
    """The verifier has nothing to compile."""


def outline(verdict: Verdict) -> Outline:
    seated = verdict.players or [entry.pubkey for entry in verdict.signups]
    closed = sum(period.result is not None for period in verdict.timeline)
    lists, quota = _lists(verdict), None
    if verdict.listed and verdict.status == "open":
        quota = Quota(f"{NAME}-host/{verdict.host}/status/open", _SHARED_LISTS)
        lists = [quota.owner_list, *(name for name in lists if name not in _SHARED_LISTS)]
    signed_up = {entry.pubkey for entry in verdict.signups}
    named = [pubkey for pubkey in dict.fromkeys([*seated, *verdict.names]) if verdict.names.get(pubkey)][
        :_MAX_NAMED
    ]
    lists += map(naming_list, named)
    return Outline(
        status=verdict.status,
        progress=f"{len(seated)}-{len(verdict.timeline)}-{closed}",
        settled=verdict.status in ("verified", "failed", "cancelled"),
        is_played=len(signed_up.intersection(verdict.players)) >= MIN_PLAYERS,
        may_be_cleared=verdict.status in ("failed", "unverifiable"),
        members=sorted({verdict.host, verdict.dm_pubkey or verdict.host, *verdict.players}),
        lists=lists,
        quota=quota,
        listed_at=verdict.opened_at,
        inbox_places=_inbox_places(verdict),
        lookups=list(map(profile_topic, dict.fromkeys([verdict.host, *seated[:MAX_PLAYERS], *named]))),
        names={profile_topic(pubkey): searchable(verdict.names[pubkey]) for pubkey in named},
        shown_pubkeys=[verdict.host, *verdict.players, *(entry.pubkey for entry in verdict.signups)],
    )


def _inbox_places(verdict: Verdict) -> list[InboxPlace]:
    """A host can seat anybody, so only those who signed up are told.

    A sign-up names no host, so a stranger can also copy a game, with its id and its players. The `open`
    that was seen first ranks first, and one that was there before we watched has no `seen`.
    """
    if verdict.settings is None:
        return []
    return [
        InboxPlace(entry.pubkey, f"table/{verdict.id}", entry.time, rank=verdict.open_seen or 0)
        for entry in verdict.signups
        if entry.pubkey in verdict.alive
    ]


def opener(verdict: Verdict) -> str:
    return verdict.host


def naming_list(pubkey: str) -> str:
    """The games for which this key signed up under a name."""
    return f"{NAME}-named/{pubkey}"


def _lists(verdict: Verdict) -> list[str]:
    names = [f"{NAME}-id/{verdict.id}"]
    if verdict.status == "failed":
        names.append(f"{NAME}-host/{verdict.host}/status/failed")
    has_its_dms = any(check.name == "keys" and check.result != "undecided" for check in verdict.checks)
    if has_its_dms and len(verdict.players) >= MIN_PLAYERS:
        names.append(f"{NAME}-dm/{verdict.dm_pubkey}")
    if verdict.listed:
        names += [NAME, f"{NAME}/status/{verdict.status}"]
    # Any host can name any player, so the games of unlisted hosts must not crowd the others out.
    by_player = f"{NAME}/player" if verdict.listed else f"{NAME}-unlisted/player"
    at_the_table = dict.fromkeys([verdict.host, *verdict.players])
    names += [f"{by_player}/{pubkey}" for pubkey in at_the_table]
    unseated = (entry.pubkey for entry in verdict.signups if entry.pubkey not in at_the_table)
    return names + [f"{NAME}-sign-up/{pubkey}" for pubkey in unseated]
