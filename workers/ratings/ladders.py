"""Reading the ladders. Each answer comes whole from one finished state of a ladder."""

from typing import NamedTuple

from engine.games import GAMES
from engine.ratings.head_to_head import HeadToHead, head_to_head
from engine.ratings.ladder import Entry
from engine.ratings.results import HostedName, game_type_of, name_of
from engine.ratings.rules import first_opener
from engine.ratings.standing import Rating
from workers.store import Store, hidden
from workers.store.ratings.ladder_copy import HistoryPage, LadderCopy, RankingPage, read_shown
from workers.store.ratings.stored_results import Openings

HEAD_TO_HEAD_GAMES = 1000
"""A player's record against each opponent is taken from so many of its latest games."""


class LadderPart(NamedTuple):
    page: RankingPage
    opponent_counts: dict[str, int]
    edition: str
    """It changes whenever a row may have moved."""


def leaderboard(store: Store, game_type: str, limit: int) -> list[Rating]:
    """The top of a ladder. Provisional players follow the ranked ones."""
    return ranking(store, game_type, limit).rows


def ranking(store: Store, game_type: str, limit: int, after: str | None = None) -> RankingPage:
    return part(store, game_type, limit, after).page


def part(store: Store, game_type: str, limit: int, after: str | None) -> LadderPart:
    stamp = hidden.stamp(store)

    def read(copy: LadderCopy) -> LadderPart:
        page = copy.ranking(limit, after, hidden.pubkeys_at(store, stamp))
        counts = copy.opponent_counts([row.pubkey for row in page.rows])
        return LadderPart(page, counts, f"{copy.number}{(stamp or '')[:6]}")

    return read_shown(store, game_type, read)


def ratings(store: Store, game_type: str, pubkeys: list[str]) -> list[Rating]:
    """The rows of those who have a rated game. A hidden key's has no rank."""
    return read_shown(store, game_type, lambda copy: copy.rows(pubkeys, hidden.pubkeys(store)))


def opponent_count(store: Store, game_type: str, pubkey: str) -> int:
    return read_shown(store, game_type, lambda copy: copy.opponent_counts([pubkey])).get(pubkey, 0)


def records_against(store: Store, game_type: str, pubkey: str) -> list[HeadToHead]:
    return head_to_head(pubkey, history(store, game_type, pubkey, HEAD_TO_HEAD_GAMES).entries)


def history(store: Store, game_type: str, pubkey: str, limit: int, after: str | None = None) -> HistoryPage:
    """A player's rated games, the latest first."""
    return read_shown(store, game_type, lambda copy: copy.history(pubkey, limit, after))


def entry(store: Store, game_ref: str) -> Entry | None:
    found = read_shown(store, game_type_of(game_ref), lambda copy: copy.entries([name_of(game_ref)]))
    return found[0] if found else None


def effect_of(store: Store, game_ref: str, verdict: object) -> Entry | str:
    """What a game did to its ladder, or a sentence that says why it did nothing."""
    game_type = game_type_of(game_ref)
    rules = GAMES[game_type].RATING.RULES
    result = rules.result_of(verdict)
    if isinstance(result, str):
        return result
    found = entry(store, game_ref)
    if found and found.steps:
        return found
    if found:
        return rules.why_not_repeat if found.is_repeat else "This arbiter failed to rate it."
    if rules.first_opener:
        game_id, host = HostedName.parse(result.name)
        openings = Openings(store, game_type).of(game_id)
        if host in openings and first_opener(openings) != host:
            return rules.first_opener.why_not
    return "The ladder has not reached it yet."
