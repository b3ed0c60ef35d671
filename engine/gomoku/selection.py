"""Which events of a large match the judge is given. `engine.selection` explains why there is a choice.

*Ignored* is not the same as *never*. A move that is `occupied` today counts tomorrow if an earlier ply
changes, so all that a player signed is selected. Anyone may accept an open challenge, so first we find the
*contenders*: the few acceptances that count in some reading, or that decide which does. No ruling
changes an outcome, but the earliest right one settles the match.
"""

import heapq
from collections.abc import Iterable
from itertools import islice

from msgspec.structs import replace

from engine.events import DELETION, Event, Filter, is_hex32
from engine.evidence import TOLERANCE_S, Evidence, Witness
from engine.game import NarrowRead
from engine.gomoku.contenders import find_contenders
from engine.gomoku.judge import judge
from engine.gomoku.protocol import ACCEPT, CHALLENGE, MATCH_KINDS, MOVE, RULING, invitee, ply_of
from engine.selection import Crowd, Held, Selection, abridged

MAX_RULINGS = 25
"""Of the right ones, and again of the first to be stored."""
_LEAST_RULINGS_AT_ONCE = 2000


def select(crowd: Crowd) -> Selection:
    (challenge,) = crowd.first([CHALLENGE], 1)
    invited = invitee(challenge.event)
    acts = [kind for kind in MATCH_KINDS if kind != RULING]
    held = [challenge, *crowd.signed_by(challenge.event.pubkey, acts)]
    if invited is None:
        contenders, seconds = find_contenders(crowd, challenge, held)
        held += contenders
        acts.remove(ACCEPT)  # Any other could take the seat, once whatever makes it a `rewrite` is left out.
    else:
        seconds = {invited}
    for pubkey in sorted(filter(is_hex32, seconds - {challenge.event.pubkey})):
        held += crowd.signed_by(pubkey, acts)
    held += _rulings(crowd, held)
    return Selection(held + crowd.first(acts, crowd.samples))


def _rulings(crowd: Crowd, play: list[Held]) -> list[Held]:
    """The judge grades them a batch at a time. A batch is as large as the play, so the time stays linear."""
    count = min(crowd.samples, MAX_RULINGS)
    first = crowd.first([RULING], count + 1)
    if len(first) <= count:
        return first
    remaining, best = crowd.by_signer([RULING]), list[Held]()
    while batch := list(islice(remaining, max(len(play), _LEAST_RULINGS_AT_ONCE))):
        offered = {held.event.id: held for held in best + batch}
        evidence = crowd.evidence([*play, *offered.values()])
        verdict = judge(crowd.name, evidence)
        right = (
            each for each in (verdict.rulings if verdict else ()) if each.grade in ("right", "dated-ahead")
        )
        best = [offered[each.id] for each in islice(right, count)]
        # It may be right when its date comes, and the match is then judged, and selected from, again.
        ahead = (held for held in offered.values() if evidence.is_far_future(held.event))
        best += heapq.nsmallest(1, ahead, key=lambda held: held.event.created_at)
    return first + best


def select_deletions(crowd: Crowd) -> Selection:
    """Of a player's requests to delete, the earliest for each of its moves in this match (W5)."""
    own = {held.event.id for held in crowd.home if held.event.pubkey == crowd.name}
    earliest: dict[str, Held] = {}
    for held in crowd.signed_by(crowd.name, [DELETION]):
        named = own.intersection(held.event.tag_values("e"))
        if named:
            brief = replace(held, event=abridged(held.event, "", (("e", each) for each in sorted(named))))
            for event_id in named:
                earliest[event_id] = min(
                    earliest.get(event_id, brief), brief, key=lambda each: each.event.created_at
                )
    return Selection(list(earliest.values()))


def signers_of_two_versions(events: Iterable[Event]) -> list[str]:
    """The keys with two moves for one ply, of those that opened or accepted a match among these events."""
    entrants, plies, twice = set(), set(), set()
    for event in events:
        if event.kind == MOVE:
            ply = event.pubkey, ply_of(event)
            if ply in plies and ply[1]:
                twice.add(event.pubkey)
            plies.add(ply)
        elif event.kind in (CHALLENGE, ACCEPT):
            entrants.add(event.pubkey)
    return sorted(twice & entrants)


def narrow_read(match_id: str, evidence: Evidence) -> NarrowRead:
    """What to ask a relay for, when a match has too much junk to read whole."""
    challenge = next(event for event in evidence.events if event.id == match_id)
    verdict, invited = judge(match_id, evidence), invitee(challenge)
    players = verdict.players if verdict else [challenge.pubkey]
    if invited:
        return NarrowRead(list(dict.fromkeys([*players, *filter(is_hex32, [invited])])))
    witness = Witness(evidence.seen, challenge, evidence.arrived)
    holders = (event for event in evidence.events if event.kind == ACCEPT and event.pubkey in players[1:])
    accepted_at = min(
        (witness.time(event) for event in holders if verdict and event.created_at == verdict.accepted_at),
        default=None,
    )
    rivals = rival_bids(match_id, challenge.created_at, accepted_at)
    if accepted_at is None:
        return NarrowRead(players, [rivals])
    # From then on, W1 times a new acceptance by when we saw it, which is after the one that counts.
    return NarrowRead(players, [rivals], max(accepted_at, witness.seen(challenge)) + TOLERANCE_S)


def rival_bids(match_id: str, opened_at: int, accepted_at: int | None) -> Filter:
    """The acceptances that could come before the one that we know."""
    wanted: Filter = {"kinds": [ACCEPT], "#g": [match_id], "since": opened_at}
    return wanted if accepted_at is None else {**wanted, "until": accepted_at}
