"""The judge for other programs: from events as a relay sends them to verdicts. See docs/verifying.md."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from engine import games, jsontext
from engine.events import BadEvent, Event, is_hex32, parse, verify
from engine.evidence import DAY_S, Evidence
from engine.gomoku.checking import check_match
from engine.gomoku.verdict import Verdict as GomokuVerdict
from engine.werewolf.verdict import Verdict as WerewolfVerdict

__all__ = ["Judgement", "judge_events", "to_json"]


class Judgement(NamedTuple):
    verdicts: list[GomokuVerdict | WerewolfVerdict]
    """One for each game that the events open, in the order in which they open them."""
    skipped: dict[int, str]
    """By position in the input, why a value is not a correctly signed event."""


def judge_events(
    events: Iterable[object],
    now: float,
    *,
    seen: Mapping[str, float] | None = None,
    arrived: Mapping[str, float] | None = None,
    trust: Sequence[str] = (),
    dispute_wait_s: int = DAY_S,
    listed_hosts: Sequence[str] = (),
) -> Judgement:
    """Check each event's id and signature, and judge every game among them as of the Unix time `now`.

    The events are NIP-01 objects as `json.loads` gives them. `trust` and `listed_hosts` hold hex pubkeys.
    """
    if not all(map(is_hex32, [*trust, *listed_hosts])):
        raise ValueError("trust and listed_hosts are lists of pubkeys, each of 64 lower-case hex digits")
    genuine, skipped = _checked(events)
    verdicts = []
    for game_ref, its_events in games.group_by_game(genuine):
        its_seen, its_arrived = _moments(seen or {}, its_events), _moments(arrived or {}, its_events)
        evidence = Evidence(its_events, int(now), its_seen, dispute_wait_s, list(listed_hosts), its_arrived)
        game_type, game_id = games.split_ref(game_ref)
        verdict = game_type.verdict(game_id, evidence)
        if isinstance(verdict, GomokuVerdict):
            verdict = check_match(verdict, evidence, trust).verdict
        if verdict:
            verdicts.append(verdict)
    return Judgement(verdicts, skipped)


def to_json(verdict: GomokuVerdict | WerewolfVerdict) -> str:
    """The line that `arbiter verify --json` prints."""
    return jsontext.dumps(verdict)


def _checked(values: Iterable[object]) -> tuple[list[Event], dict[int, str]]:
    genuine, skipped = [], {}
    for position, value in enumerate(values):
        try:
            event = parse(value)
            verify(event)
            genuine.append(event)
        except BadEvent as error:
            skipped[position] = str(error)
    return genuine, skipped


def _moments(known: Mapping[str, float], events: list[Event]) -> dict[str, float]:
    return {event.id: known[event.id] for event in events if known.get(event.id) is not None}
