"""From changed verdicts to the results that a ladder follows, and to the feed's rulings."""

import logging
from collections import defaultdict
from typing import NamedTuple

import msgspec

from engine import jsontext
from engine.games import GAMES
from engine.ratings.results import HostedName, Result, SettlingRuling, game_ref_of, game_type_of, name_of
from engine.ratings.rules import first_opener
from workers.ratings import feed
from workers.store.ratings import changed_games
from workers.store.ratings.ladder_copy import LadderCopy, shown_copy
from workers.store.ratings.stored_results import Openings, StoredResults
from workers.store.ratings.transaction import Cause, Transaction, likeliest

MAX_GAMES = 200
MAX_BYTES = 2 * 1024 * 1024
"""Of verdicts, in one step. A verdict that is larger than this is loaded alone."""
SHORT_REPLAY = 100
"""A result with more games than this after it on the ladder is *backdated*."""

log = logging.getLogger(__name__)


class Extract(NamedTuple):
    """All that the ratings keep of a verdict. A game that has lost its verdict has none of it."""

    result: Result | None = None
    opening: float | None = None
    ruling: SettlingRuling | None = None


def collect(transaction: Transaction, game_type: str, game_refs: list[str]) -> None:
    """Work off some of these taken games, which are all of one game type."""
    texts = changed_games.load_verdicts(transaction.store, game_refs, MAX_BYTES)
    changed_games.mark_collected(transaction, list(texts))
    extracts: dict[str, Extract] = {}
    for game_ref, text in texts.items():
        try:
            extracts[name_of(game_ref)] = _extract(game_ref, text)
        except Exception:  # The game keeps what it had, since our bug says nothing about it.
            log.exception("a verdict cannot be rated", extra={"game": game_ref})

    rules = GAMES[game_type].RATING.RULES
    results = {name: extract.result for name, extract in extracts.items()}
    if rules.first_opener:
        firsts = _update_openings(transaction, game_type, extracts)
        results = {name: result if name in firsts else None for name, result in results.items()}
    if rules.ruling_of:
        feed.update_rulings(transaction, game_type, {name: each.ruling for name, each in extracts.items()})
    _update_results(transaction, game_type, results)


def _extract(game_ref: str, text: str | None) -> Extract:
    if not text:
        return Extract()
    rating = GAMES[game_type_of(game_ref)].RATING
    rules = rating.RULES
    verdict = jsontext.loads_as(text, rating.VERDICT)
    result = rules.result_of(verdict)
    if isinstance(result, Result):
        assert game_ref_of(result.game_type, result.name) == game_ref, "a result is named after its game"
        # If these two fail, it must be here: later they would stop the whole ladder.
        rules.counters_of(result)
        result = msgspec.json.decode(msgspec.json.encode(result), type=Result)
    return Extract(
        result=result if isinstance(result, Result) else None,
        opening=rules.first_opener.opening_of(verdict) if rules.first_opener else None,
        ruling=rules.ruling_of(verdict) if rules.ruling_of else None,
    )


def _update_openings(transaction: Transaction, game_type: str, extracts: dict[str, Extract]) -> set[str]:
    """Returns the names of the games that now hold these games' ids (F4)."""
    changes: defaultdict[str, dict[str, float | None]] = defaultdict(dict)
    for name, extract in extracts.items():
        game_id, host = HostedName.parse(name)
        changes[game_id][host] = extract.opening

    stored, firsts = Openings(transaction.store, game_type), set()
    for game_id, by_host in changes.items():
        before = stored.of(game_id)
        after = {host: seen for host, seen in {**before, **by_host}.items() if seen is not None}
        stored.update(transaction, game_id, by_host)
        former, first = first_opener(before), first_opener(after)
        if first:
            firsts.add(HostedName(game_id, first).text)
        if first != former:  # The id has changed hands, so the other game's result changes too.
            names = [
                HostedName(game_id, host).text for host in (former, first) if host and host not in by_host
            ]
            changed_games.take(transaction, [game_ref_of(game_type, name) for name in names])
    return firsts


def _update_results(transaction: Transaction, game_type: str, results: dict[str, Result | None]) -> None:
    state, stored = transaction.state.ladder(game_type), StoredResults(transaction.store, game_type)
    known = stored.named(list(results))
    shown = shown_copy(transaction, game_type)
    backdated_until = shown.position_before_last(SHORT_REPLAY)
    removed, added, postponed = [], [], []
    for name, new in results.items():
        old = known.get(name)
        if old == new:
            continue
        earliest = min(result.position for result in (old, new) if result)
        if backdated_until is not None and earliest <= backdated_until:
            if not state.takes_backdated:
                postponed.append(game_ref_of(game_type, name))
                continue
            state.took_backdated = True
        state.mark_stale(earliest)
        if old:
            removed.append(old)
        if new:
            added.append(new)
    stored.replace(transaction, removed, added)
    state.suspect = likeliest(state.suspect, *_suspects(shown, removed, added))
    changed_games.postpone(transaction, game_type, postponed)


def _suspects(shown: LadderCopy, removed: list[Result], added: list[Result]) -> list[Cause]:
    """What to name in the feed, should these changes turn out to revise the ladder."""
    new = {result.name: result for result in added}
    suspects = []
    for old in removed:
        current = new.pop(old.name, None)
        if current is None:
            suspects.append(Cause(old.name, old.players, "withdrawn", old.position, is_certain=True))
        else:
            since, players = min(old.position, current.position), dict.fromkeys(current.players + old.players)
            suspects.append(Cause(old.name, list(players), "corrected", since, is_certain=True))

    last_position = shown.position_before_last(0) or ""
    earlier = {name: result for name, result in new.items() if result.position < last_position}
    rated_already = shown.names_held(list(earlier))  # A rebuild collects every result again.
    late = [result for name, result in earlier.items() if name not in rated_already]
    last_played = shown.last_positions(list({player for result in late for player in result.players}))
    for result in late:
        played_later = any(last_played.get(player, "") > result.position for player in result.players)
        suspects.append(Cause(result.name, result.players, "late", result.position, played_later))
    return suspects
