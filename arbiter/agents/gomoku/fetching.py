"""Finding matches on the relays, and reading them, with a bound on what junk can cost."""

from collections.abc import Callable, Iterable, Sequence

from arbiter.errors import ArbiterError
from arbiter.relay.crowded import only_by, read_by_players
from arbiter.relay.pool import ReadResult, RelayPool
from engine.events import Event, Filter, is_hex32
from engine.games import group_by_game
from engine.gomoku.pipeline import match_filters, match_key, outline
from engine.gomoku.protocol import ACCEPT, CHALLENGE, RULING, is_challenge
from engine.gomoku.verdict import Verdict

MAX_PAGES = 10
MAX_LISTED = 1000
_BATCH = 25
_SMALLEST_PAGE = 100

Judge = Callable[[str, list[Event]], Verdict | None]


class NoSuchMatch(ArbiterError):
    def __init__(self, match_id: str) -> None:
        super().__init__(f"no Gomoku challenge {match_id} on these relays: check the id, and --relay")


async def read_match(relays: RelayPool, match_id: str, judge: Judge) -> ReadResult:
    """A match's events. If strangers have buried it, those that can still change its outcome."""
    fetched = await relays.read(match_filters([match_id]), MAX_PAGES)
    if not _is_crowded(fetched):
        return fetched

    def players_filters(events: list[Event]) -> list[Filter] | None:
        verdict = judge(match_id, events)
        return _deciding_filters(verdict) if verdict else None

    events, failures = await read_by_players(relays, fetched.events, players_filters, MAX_PAGES)
    # Anyone may sign a ruling, so these cannot be asked for by author.
    rulings = await relays.read([{"kinds": [RULING], "#g": [match_id]}], MAX_PAGES)
    each_once = {event.id: event for event in events + rulings.events}
    return ReadResult(list(each_once.values()), failures)


async def find_challenges(relays: RelayPool, filters: Sequence[Filter]) -> list[Event]:
    """Gomoku challenges, newest first."""
    fetched = await relays.read([{"kinds": [CHALLENGE], **each} for each in filters], MAX_PAGES)
    return sorted(filter(is_challenge, fetched.events), key=lambda event: (-event.created_at, event.id))


def matches_named(events: Iterable[Event]) -> list[str]:
    ids = (event.id if event.kind == CHALLENGE else event.tag("g") for event in events)
    return list(dict.fromkeys(filter(is_hex32, ids)))


async def list_matches(
    relays: RelayPool, judge: Judge, player: str | None, status: str | None, limit: int
) -> list[Verdict]:
    filters: list[Filter] = [{}]
    if player:
        accepted = await relays.read([{"kinds": [ACCEPT], "authors": [player]}], MAX_PAGES)
        ids = matches_named(sorted(accepted.events, key=lambda event: -event.created_at))[: MAX_LISTED // 2]
        filters = [{"authors": [player]}, {"#p": [player]}, {"ids": ids}]
    match_ids = matches_named(await find_challenges(relays, filters))[:MAX_LISTED]
    listed: list[Verdict] = []
    for start in range(0, len(match_ids), _BATCH):
        listed += [
            verdict
            for verdict in await _judge_batch(relays, match_ids[start : start + _BATCH], judge)
            if status in (None, verdict.status) and player in (None, verdict.invited, *verdict.players)
        ]
        if len(listed) >= limit:
            break
    return listed[:limit]


async def _judge_batch(relays: RelayPool, match_ids: list[str], judge: Judge) -> list[Verdict]:
    fetched = await relays.read(match_filters(match_ids), MAX_PAGES)
    by_game_ref = dict(group_by_game(fetched.events))
    if _is_crowded(fetched):
        by_game_ref = {match_key(one): (await read_match(relays, one, judge)).events for one in match_ids}
    verdicts = (judge(match_id, by_game_ref.get(match_key(match_id), [])) for match_id in match_ids)
    return [verdict for verdict in verdicts if verdict]


def _is_crowded(fetched: ReadResult) -> bool:
    """An incomplete read that brought less than a page failed for some other reason."""
    return bool(fetched.failures) and len(fetched.events) >= _SMALLEST_PAGE


def _deciding_filters(verdict: Verdict) -> list[Filter]:
    match = outline(verdict)
    return only_by(match.members, match_filters([verdict.id])) + match.entry_filters
