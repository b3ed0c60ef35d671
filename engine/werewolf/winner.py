"""Who won by the host's own words (V10).

The revealed roles and the announced deaths and removals decide the game without a single vote. If the
host says that day 2 eliminated the last wolf and then gives the game to the wolves, no lost vote and
no reading of V5 can excuse it.
"""

from collections import Counter
from collections.abc import Iterator

from engine.werewolf import rules
from engine.werewolf.protocol import Phase, Role, Side
from engine.werewolf.record import Record
from engine.werewolf.rules import Table
from engine.werewolf.verdict import Problem
from engine.werewolf.wording import phase_words


def false_winner(record: Record) -> Problem | None:
    """The caller has checked that the game was opened under ww-2."""
    if record.reveal is None or not record.shows_first_phase:
        return None
    roles = record.reveal.says.roles
    if not _is_the_right_deck(record, roles):
        return None
    for closed, table in enumerate(_announced_tables(record, roles), start=1):
        if table.winner:
            return _contradiction(record, table.winner, closed)
    return None


def _is_the_right_deck(record: Record, roles: dict[str, Role]) -> bool:
    if record.start and set(roles) != set(record.players):
        return False
    return Counter(roles.values()) == Counter(rules.deck(len(roles)))


def _announced_tables(record: Record, roles: dict[str, Role]) -> Iterator[Table]:
    """The table after each phase, for as long as the host's results say who is left."""
    alive = set(roles)
    for place in range(len(record.sequence)):
        result = record.results.get(Phase.at(place, record.night_first))
        if result is None or result.says.removed is None:
            return
        alive = alive - {result.says.victim, *result.says.removed}
        yield Table(roles, list(alive))


def _contradiction(record: Record, winner: Side, closed: int) -> Problem | None:
    """`winner` had won once the first `closed` phases were over."""
    assert record.reveal
    played, later = record.sequence[:closed], record.sequence[closed:]
    proof = [record.reveal.id, *(record.results[phase].id for phase in played)]
    if record.end and record.end.says.winner != winner:
        message = f"The host gave the game to the {record.end.says.winner}, but the {winner} won."
        return Problem("winner", message, [record.end.id, *proof])
    if later:
        message = f"The host went on to {phase_words(later[0])} after the {winner} had won."
        return Problem("winner", message, [record.first_word_on(later[0]).id, *proof])
    return None
