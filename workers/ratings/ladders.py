"""Reading the ladders. Each answer comes whole from one finished state of a ladder."""

from engine.games import GAMES
from engine.ratings.ladder import Entry
from engine.ratings.results import HostedName, game_type_of, name_of
from engine.ratings.rules import first_opener
from engine.ratings.standing import Rating
from workers.store import Store
from workers.store.ratings.ladder_copy import HistoryPage, RankingPage, read_shown
from workers.store.ratings.stored_results import Openings


def leaderboard(store: Store, game_type: str, limit: int) -> list[Rating]:
    """The top of a ladder. Provisional players follow the ranked ones."""
    return ranking(store, game_type, limit).rows


def ranking(store: Store, game_type: str, limit: int, after: str | None = None) -> RankingPage:
    return read_shown(store, game_type, lambda copy: copy.ranking(limit, after))


def ratings(store: Store, game_type: str, pubkeys: list[str]) -> list[Rating]:
    """The rows of those who are on the ladder."""
    return read_shown(store, game_type, lambda copy: copy.rows(pubkeys))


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
