"""Finding matches on the relays, and reading them, with a bound on what junk can cost."""

from collections.abc import AsyncIterator, Callable, Container, Iterable, Sequence

from arbiter.errors import ArbiterError
from arbiter.relay.crowded import read_by_players
from arbiter.relay.pool import ReadResult, RelayPool
from engine.events import Event, Filter, is_hex32
from engine.evidence import DAY_S, Evidence
from engine.games import group_by_game
from engine.gomoku.inbox import is_turn_of
from engine.gomoku.judge import judge as judge_match
from engine.gomoku.pipeline import match_filters, match_ref
from engine.gomoku.protocol import ACCEPT, CHALLENGE, MOVE, RESULT, RULING, deletion_filters, is_challenge
from engine.gomoku.verdict import Verdict

MAX_PAGES = 10
MAX_BYTES = 16 * 1024 * 1024
"""For each relay and filter. Even of the largest events that is over a page, which `_is_crowded` needs."""
MATCH_LIFE_S = 14 * DAY_S
"""After this long without an event of the player's, a match is looked at only by `find_old_turns`."""
_PLAYERS_PAGES = 40  # Room for an opponent's flood of 5,000 moves.
_HISTORY_PAGES = 100
_BATCH = 25
_SMALLEST_PAGE = 100

Judge = Callable[[str, list[Event]], Verdict | None]


class NoSuchMatch(ArbiterError):
    def __init__(self, match_id: str, events: Iterable[Event]) -> None:
        if any(event.id == match_id and is_challenge(event) for event in events):
            super().__init__(
                f"the challenge {match_id} is dated in the future: is this machine's clock slow?"
            )
        else:
            super().__init__(f"no Gomoku challenge {match_id} on these relays: check the id, and --relay")


async def read_match(relays: RelayPool, match_id: str, judge: Judge) -> tuple[ReadResult, Verdict | None]:
    """A match's events, with the players' requests to delete a move where those matter, and the verdict."""
    fetched = await _read_unburied(relays, match_id, judge)
    verdict = judge(match_id, fetched.events)
    filters = deletion_filters(verdict.players, fetched.events) if verdict else []
    if not filters:
        return fetched, verdict
    deletions = await relays.read(filters, MAX_PAGES, MAX_BYTES)
    fetched = ReadResult(fetched.events + deletions.events, fetched.failures)
    return fetched, judge(match_id, fetched.events)


async def _read_unburied(relays: RelayPool, match_id: str, judge: Judge) -> ReadResult:
    """If strangers have buried the match, the events that can still change its outcome."""
    fetched = await relays.read(match_filters([match_id]), MAX_PAGES, MAX_BYTES)
    if not _is_crowded(fetched):
        return fetched

    def players_filters(events: list[Event]) -> list[Filter] | None:
        verdict = judge(match_id, events)
        return _deciding_filters(verdict) if verdict else None

    events, failures = await read_by_players(
        relays, fetched.events, players_filters, _PLAYERS_PAGES, MAX_BYTES
    )
    # Anyone may sign a ruling, so these cannot be asked for by author.
    rulings = await relays.read([{"kinds": [RULING], "#g": [match_id]}], MAX_PAGES, MAX_BYTES)
    each_once = {event.id: event for event in events + rulings.events}
    return ReadResult(list(each_once.values()), failures)


async def find_challenges(relays: RelayPool, filters: Sequence[Filter]) -> ReadResult:
    """Gomoku challenges, newest first."""
    wanted = [{"kinds": [CHALLENGE], **each} for each in filters]
    events, failures = await relays.read(wanted, MAX_PAGES, MAX_BYTES)
    return ReadResult(newest_first(filter(is_challenge, events)), failures)


async def read_own_events(relays: RelayPool, pubkey: str, now: float) -> ReadResult:
    """What a player has signed lately, newest first. It names the player's matches, and no junk hides it."""
    lately = {"kinds": [CHALLENGE, ACCEPT, MOVE, RESULT], "since": ago(now, MATCH_LIFE_S)}
    return await _read_signed_by(relays, pubkey, lately, _HISTORY_PAGES)


async def find_old_turns(relays: RelayPool, pubkey: str, now: float, known: Container[str]) -> list[str]:
    """The matches, of any age and not yet known, in which it is this player's turn.

    A challenge never expires, and a late move counts until the timeout is claimed. So an opponent can
    start the player's clock in a match that has been quiet for months.
    """

    def judge(match_id: str, events: list[Event]) -> Verdict | None:
        return judge_match(match_id, Evidence(events, int(now)))

    own, _ = await _read_signed_by(relays, pubkey, {"kinds": [CHALLENGE, ACCEPT, RESULT]}, MAX_PAGES)
    ended = set(matches_named(event for event in own if event.kind == RESULT))
    unended = [each for each in matches_named(own) if each not in ended and each not in known]
    return [verdict.id async for verdict in judge_each(relays, unended, judge) if is_turn_of(verdict, pubkey)]


async def _read_signed_by(relays: RelayPool, pubkey: str, wanted: Filter, max_pages: int) -> ReadResult:
    """Newest first. A relay may ignore the filter, and pass a stranger's event off as the player's."""
    events, failures = await relays.read([{**wanted, "authors": [pubkey]}], max_pages)
    return ReadResult(newest_first(event for event in events if event.pubkey == pubkey), failures)


async def judge_each(relays: RelayPool, match_ids: list[str], judge: Judge) -> AsyncIterator[Verdict]:
    """The verdicts of those that are Gomoku matches, read a batch at a time."""
    for start in range(0, len(match_ids), _BATCH):
        batch = match_ids[start : start + _BATCH]
        fetched = await relays.read(match_filters(batch), MAX_PAGES, MAX_BYTES)
        by_game_ref = dict(group_by_game(fetched.events))
        for match_id in batch:
            events = by_game_ref.get(match_ref(match_id), [])
            if _is_crowded(fetched):
                events = (await _read_unburied(relays, match_id, judge)).events
            verdict = judge(match_id, events)
            if verdict:
                yield verdict


def matches_named(events: Iterable[Event]) -> list[str]:
    ids = (event.id if event.kind == CHALLENGE else event.tag("g") for event in events)
    return list(dict.fromkeys(filter(is_hex32, ids)))


def newest_first(events: Iterable[Event]) -> list[Event]:
    return sorted(events, key=lambda event: (-event.created_at, event.id))


def ago(now: float, span_s: float) -> int:
    return max(int(now - span_s), 0)


def _is_crowded(fetched: ReadResult) -> bool:
    """An incomplete read that brought less than a page failed for some other reason."""
    return bool(fetched.failures) and len(fetched.events) >= _SMALLEST_PAGE


def _deciding_filters(verdict: Verdict) -> list[Filter]:
    seconds = [verdict.invited, verdict.events_alone and verdict.events_alone.second]
    keys = sorted(filter(is_hex32, {*verdict.players, *seconds}))
    by_id, by_tag = match_filters([verdict.id])
    # One filter for each player, so that one's flood cannot use up the other's pages and bytes.
    filters = [by_id, *({"authors": [key], **by_tag} for key in keys)]
    if verdict.invited:
        return filters
    rivals: Filter = {"kinds": [ACCEPT], "#g": [verdict.id], "since": verdict.opened_at}
    return [*filters, rivals if verdict.accepted_at is None else {**rivals, "until": verdict.accepted_at}]
