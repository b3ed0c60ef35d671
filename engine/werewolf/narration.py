"""Why a day or a night ended as it did: ties, saves, missed votes and strikes, told from the timeline.

The sentences describe the record, and give a reason for the host's result only where the two agree. Players
are named by the first digits of their keys, and rules by their labels.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

from engine.werewolf.protocol import Phase
from engine.werewolf.rules import OUR_READING, Table, leaders
from engine.werewolf.verdict import Period, Verdict
from engine.werewolf.wording import short, short_list


def explanations(verdict: Verdict) -> dict[str, list[str]]:
    """By phase, for those that have a result."""
    closed = [period for period in verdict.timeline if period.result]
    strikes: Counter[str] = Counter()
    found = {}
    for period, alive in zip(closed, _living(verdict, closed), strict=True):
        absent = _absent(period, Table(verdict.roles or {}, alive))
        strikes.update(absent)
        reasons = _night(period) if period.kind == "night" else _day(verdict, period)
        found[period.phase] = [*reasons, *(_missed(verdict, period, each, strikes[each]) for each in absent)]
    return found


def _living(verdict: Verdict, closed: list[Period]) -> list[list[str]]:
    """As each period began. It works back from the end, as the earliest periods may have been left out."""
    alive, found = set(verdict.alive), []
    for period in reversed(closed):
        assert period.result
        alive.update(period.result.removed)
        if period.result.victim:
            alive.add(period.result.victim)
        found.append([player for player in verdict.players if player in alive])
    return found[::-1]


def _absent(period: Period, table: Table) -> list[str]:
    """Before the reveal nobody is known to owe a night action."""
    heard = {vote.player for vote in period.votes} | {action.player for action in period.actions}
    return [player for player in table.owing(Phase(period.kind == "night", period.n)) if player not in heard]


def _missed(verdict: Verdict, period: Period, player: str, strikes: int) -> str:
    what = "action" if period.kind == "night" else "vote"
    lead = f"The record has no {what} by {short(player)} that counts"
    # Only a whole, verified record shows every strike: the host may have had a ballot that we lack.
    if verdict.ok and verdict.settings and not verdict.periods_omitted:
        return f"{lead}, which is strike {strikes} of {verdict.settings.max_strikes} (V4)."
    return f"{lead}. A missed {what} is a strike (V4)."


def _day(verdict: Verdict, period: Period) -> Iterator[str]:
    assert period.result
    victim, reading = period.result.victim, verdict.reading or OUR_READING
    ahead, most = leaders(vote.target for vote in period.votes if vote.target)
    abstentions = sum(vote.target is None for vote in period.votes)
    if victim is None and ahead and reading.abstentions_can_spare and abstentions >= most:
        yield "The abstentions are as many as the votes against anyone, or more, so nobody goes (V5)."
    elif len(ahead) > 1:
        effects = {None: ", so nobody goes", ahead[0]: ", and the key that sorts first goes"}
        yield f"The vote is tied between {_both(ahead)}{effects.get(victim, '')} (V5)."


def _night(period: Period) -> Iterator[str]:
    assert period.result
    prey, _ = leaders(action.target for action in period.actions if action.action == "kill")
    protected = [action.target for action in period.actions if action.action == "protect"]
    if len(prey) > 1:
        yield f"The wolves are split between {_both(prey)}, so they attack the key that sorts first (V4)."
    if prey and prey[0] in protected and period.result.victim is None:
        yield f"The doctor's protection saves {short(prey[0])} (V4)."


def _both(pubkeys: Iterable[str]) -> str:
    *others, last = pubkeys
    return f"{short_list(others)} and {short(last)}"
