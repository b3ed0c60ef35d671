"""Putting games on a ladder, and taking them off, anywhere in its order.

The store has each holder's standing after each of its games. So a game is rated from its holders' games
just before it, at a cost that does not depend on the ladder's length. If that changes a holder's standing,
the holder's next game is marked *stale*, and `upkeep` has it rated again. Say that Ann's win over Bob
arrives late:

    game         at first       after the late game is rated
    Ann v Bob                   new
    Cat v Dan    rated          rated, and never touched again
    Bob v Eve    rated          stale: rating it again may make Eve's next game stale

Every game that is not stale follows from the standings before it. So once none is stale, the ladder equals
a fresh recomputation. A backdated game between strangers makes none stale.
"""

import logging
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from engine import jsontext
from engine.games import GAMES
from engine.ratings.ladder import Step, rate
from engine.ratings.results import HostedName, Result, game_ref_of, game_type_of, name_of
from engine.ratings.rules import first_opener
from engine.ratings.standing import Standing
from workers.store import Store
from workers.store.ratings import anchors, results, standings
from workers.store.ratings.feed import Cause
from workers.store.ratings.results import Around, Game

log = logging.getLogger(__name__)


class Update(NamedTuple):
    old: Game
    new: Game


def blank(game: Game) -> Game:
    return Game(game.number, game.ladder, game.name)


def updates_from(store: Store, changes: list[results.Change]) -> list[Update]:
    known = {game.number: game for game in results.numbered(store, [change.game for change in changes])}
    updates = []
    for _, number, game_ref, text in changes:
        old = known.get(number) or Game(number, game_type_of(game_ref), name_of(game_ref))
        try:
            new = _read(old, text)
        except Exception:  # The game keeps what it had, since our bug says nothing about it.
            log.exception("a verdict cannot be rated", extra={"game": game_ref})
        else:
            updates += [Update(old, new)] if new != old else []
    return updates


def _read(game: Game, verdict_text: str) -> Game:
    rating = GAMES[game.ladder].RATING
    rules, verdict = rating.RULES, jsontext.loads_as(verdict_text, rating.VERDICT)
    result = rules.result_of(verdict)
    if isinstance(result, Result):
        assert (result.game_type, result.name) == (game.ladder, game.name), "a result is named after its game"
    game = replace(
        game,
        result=result if isinstance(result, Result) else None,
        opening=rules.first_opener.opening_of(verdict) if rules.first_opener else None,
        ruling=rules.ruling_of(verdict) if rules.ruling_of else None,
    )
    return msgspec.msgpack.decode(msgspec.msgpack.encode(game), type=Game)  # Later it would stop the ladder.


def with_rivals(store: Store, ladder: str, updates: list[Update]) -> list[Update]:
    """Decide which host's game holds each of these ids (F4). That can change the other hosts' games too."""
    if not GAMES[ladder].RATING.RULES.first_opener:
        return updates
    openings: dict[str, dict[str, float]] = {HostedName.parse(old.name).id: {} for old, _ in updates}
    rivals = {game.number: Update(game, replace(game)) for game in results.opened_as(store, ladder, openings)}
    everyone = [*(rivals | {update.old.number: update for update in updates}).values()]
    for _, new in everyone:
        if new.opening is not None:
            game_id, host = HostedName.parse(new.name)
            openings[game_id][host] = new.opening
    firsts = {(game_id, first_opener(hosts)) for game_id, hosts in openings.items()}
    for _, new in everyone:
        new.has_lost_its_id = HostedName.parse(new.name) not in firsts
    changed = {update.old.number for update in updates}
    return [each for each in everyone if each.old != each.new or each.old.number in changed]


class Rater:
    """Carries out some updates to one ladder, inside a transaction."""

    def __init__(self, store: Store, ladder: str, now: float) -> None:
        self._store, self._ladder, self._now = store, ladder, now
        self._rules = GAMES[ladder].RATING.RULES
        self._stale: set[int] = set()
        self._latest: dict[str, tuple[str, Standing]] = {}
        """By holder, the position and standing of its latest step that is not written yet."""
        self.causes: list[Cause] = []
        """The results that have changed the ladder's past, or will once the stale games are rated."""
        self.has_revised = False
        """Numbers that readers may have seen have changed."""

    def carry_out(self, updates: list[Update]) -> None:
        """Rate each game that has another result, or is given unchanged. It gets its steps in place."""
        moved = [each for each in updates if each.old.on_ladder != each.new.on_ladder]
        for old, new in moved:
            self._take_off(old, new)
        taken_off = [old.on_ladder for old, _ in moved if old.on_ladder]
        for around in results.around(self._store, taken_off):
            self._stale.update(steps.next_game for steps in around.values() if steps.next_game is not None)
        results.forget_steps(self._store, taken_off)

        again = [each for each in updates if each.old == each.new]
        due = [(old, new, new.on_ladder) for old, new in moved + again if new.on_ladder]
        due.sort(key=lambda each: each[2].position)
        arounds = results.around(self._store, [result for *_, result in due])
        rated = [
            (new, result, self._rate(old, new, result, around))
            for (old, new, result), around in zip(due, arounds, strict=True)
        ]
        results.forget_steps(self._store, (old.on_ladder for old, _ in again if old.on_ladder))
        results.add_steps(self._store, rated)
        results.save(self._store, [new for _, new in updates])
        results.mark_stale(self._store, self._stale - {new.number for _, new, _ in due})
        self._update_players(updates)

    def _take_off(self, old: Game, new: Game) -> None:
        new.steps, new.is_stale = None, False
        if old.steps and (result := old.on_ladder):
            current = new.on_ladder or result
            players = list(dict.fromkeys(current.players + result.players))
            since = min(result.position, current.position)
            self.causes.append(Cause(old.name, players, "corrected" if new.on_ladder else "withdrawn", since))
            self.has_revised |= not new.on_ladder

    def _rate(self, old: Game, new: Game, result: Result, around: dict[str, Around]) -> dict[str, Standing]:
        """Returns its holders' standings after it."""
        before = {holder: self._standing_before(holder, steps) for holder, steps in around.items()}
        after = dict(before)
        new.steps, new.is_stale = self._steps(result, after), False
        position, is_late = results.order_of(result.position), False
        for holder, steps in around.items():
            self._latest[holder] = position, after[holder]
            if steps.next_game is not None and after[holder] != (steps.here or before[holder]):
                self._stale.add(steps.next_game)
                is_late = not old.on_ladder
        if is_late:
            self.causes.append(Cause(new.name, result.players, "late", result.position))
        if old.entry and old.entry != new.entry:
            self.has_revised = True
            # Always later than before, or a feed reader would not notice.
            new.revised_at = max(int(self._now), (old.revised_at or old.entry.ended_at) + 1)
        return after

    def _standing_before(self, holder: str, stored: Around) -> Standing:
        position, standing = self._latest.get(holder, ("", Standing()))
        return stored.before if stored.before and stored.before_at > position else standing

    def _steps(self, result: Result, standings: dict[str, Standing]) -> list[Step] | None:
        try:
            return rate(self._rules, result, standings)
        except Exception:  # The game stays unrated, and the games after it are not held up.
            log.exception("a result cannot be rated", extra={"game": game_ref_of(self._ladder, result.name)})
            return None

    def _update_players(self, updates: list[Update]) -> None:
        changed = [each for each in updates if _if_rated(each.old) != _if_rated(each.new)]
        before, after = _rated(old for old, _ in changed), _rated(new for _, new in changed)
        standings.replace_meetings(self._store, before, after)
        if changed and self._rules.has_anchors and anchors.ratings(self._store):
            self._store.count(anchors.CHANGES)
        touched = [game.on_ladder for update in updates for game in update if game.on_ladder]
        standings.note_unshown(self._store, self._ladder, {key for each in touched for key in each.players})


def _if_rated(game: Game) -> Result | None:
    return game.result if game.steps else None


def _rated(games: Iterable[Game]) -> dict[int, Result]:
    return {game.number: game.result for game in games if game.result and game.steps}
