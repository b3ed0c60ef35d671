"""Reading the ladders. Each answer is from one instant."""

from typing import NamedTuple

from engine.games import GAMES
from engine.ratings import proven
from engine.ratings.head_to_head import HeadToHead, head_to_head
from engine.ratings.ladder import Entry
from engine.ratings.results import game_ref_of, game_type_of
from engine.ratings.standing import Rating
from workers.store import Store, hidden
from workers.store.ratings import anchors, results, standings
from workers.store.ratings.standings import Order, RankingPage

HEAD_TO_HEAD_GAMES = 1000
"""A player's record against each opponent is taken from so many of its latest games."""


class LadderPart(NamedTuple):
    page: RankingPage
    opponent_counts: dict[str, int]
    edition: str
    """It changes whenever a row may have moved."""


class HistoryPage(NamedTuple):
    entries: list[Entry]
    next: str | None


class Proof(NamedTuple):
    """A player's games against one opponent, of those that F6 uses."""

    opponent: str
    rating: int
    """The opponent's proven rating."""
    games: int
    points: float


def leaderboard(store: Store, game_type: str, limit: int) -> list[Rating]:
    """The top of a ladder. Provisional players follow the ranked ones."""
    with store.reading():
        return standings.ranking(store, game_type, limit, None, "elo").rows


def part(store: Store, game_type: str, limit: int, after: str | None, order: Order = "elo") -> LadderPart:
    with store.reading():
        page = standings.ranking(store, game_type, limit, after, order)
        counts = standings.opponent_counts(store, game_type, [row.pubkey for row in page.rows])
        return LadderPart(
            page, counts, f"{standings.edition(store, game_type)}{(hidden.stamp(store) or '')[:6]}"
        )


def ratings(store: Store, game_type: str, pubkeys: list[str]) -> list[Rating]:
    """The rows of those who have a rated game. A hidden key's has no rank."""
    with store.reading():
        return standings.rows(store, game_type, pubkeys)


def opponent_count(store: Store, game_type: str, pubkey: str) -> int:
    return standings.opponent_counts(store, game_type, [pubkey]).get(pubkey, 0)


def records_against(store: Store, game_type: str, pubkey: str) -> list[HeadToHead]:
    return head_to_head(pubkey, history(store, game_type, pubkey, HEAD_TO_HEAD_GAMES).entries)


def history(store: Store, game_type: str, pubkey: str, limit: int, after: str | None = None) -> HistoryPage:
    """A player's rated games, the latest first."""
    entries = [
        game.entry for game in results.latest(store, game_type, limit + 1, after, pubkey) if game.entry
    ]
    return HistoryPage(entries[:limit], entries[limit - 1].position if len(entries) > limit else None)


def anchors_of(store: Store, game_type: str) -> proven.Anchors:
    return anchors.ratings(store) if GAMES[game_type].RATING.RULES.has_anchors else {}


def proofs(store: Store, game_type: str, pubkey: str) -> list[Proof]:
    """Against each opponent who was placed before the player, the strongest first. An anchor needs none."""
    with store.reading():
        fixed = anchors_of(store, game_type)
        if not fixed or pubkey in fixed:
            return []
        own_place = standings.proven_places(store, game_type, pubkey).get(pubkey)
        records = standings.records_against_proven(store, game_type, pubkey, fixed)
    return [
        Proof(opponent, rating, games, games - half_points / 2)
        for opponent, rating, place, games, half_points in records
        if opponent in fixed or own_place is None or place < own_place
    ]


def proving_games(store: Store, game_type: str, pubkey: str, entries: list[Entry]) -> set[str]:
    """The names of those of its games on which the player's proven rating rests."""
    if not standings.proven_places(store, game_type, pubkey):
        return set()
    fixed, above = anchors.ratings(store), {proof.opponent for proof in proofs(store, game_type, pubkey)}
    games = results.named(store, [game_ref_of(game_type, entry.name) for entry in entries])
    return {
        game.name
        for game in games
        if game.result and proven.counts(game.result, fixed) and not above.isdisjoint(game.result.players)
    }


def effect_of(store: Store, game_ref: str, verdict: object) -> Entry | str:
    """What a game did to its ladder, or a sentence that says why it did nothing."""
    rules = GAMES[game_type_of(game_ref)].RATING.RULES
    result = rules.result_of(verdict)
    if isinstance(result, str):
        return result
    game = next(iter(results.named(store, [game_ref])), None)
    if game is None or game.result is None:
        return "The ladder has not reached it yet."
    if game.has_lost_its_id and rules.first_opener:
        return rules.first_opener.why_not
    return game.entry or ("This arbiter failed to rate it." if game.steps is None else rules.why_not_repeat)
