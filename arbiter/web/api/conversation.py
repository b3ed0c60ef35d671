"""New Werewolf speeches in a player's inbox.

The stored inbox holds no stranger's text, only a `speech` item that changes with each speech and so wakes
whoever waits. The words come from the verdict, without those of hidden keys.

We remember nothing of a client. Its cursor lists what it has been told, by 8 hex digits each, and not a time,
since a speech can arrive after one that is dated later. To bound the cursor, only the latest day counts.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from engine import jsontext
from engine.werewolf.inbox import WerewolfItem, latest_speeches, with_speeches
from engine.werewolf.pipeline import werewolf_ref
from engine.werewolf.verdict import Verdict
from workers.store import Store, verdicts

MAX_GAMES = 5
MAX_SPEECHES_A_PLAYER = 10
_DIGITS = 8


class Conversation(NamedTuple):
    items: list[WerewolfItem]
    cursor: str
    is_news: bool


def follow(store: Store, pubkey: str, now: int, stored: list[WerewolfItem], cursor: str) -> Conversation:
    """A vote that the client has been told of stays among the items, but is no news."""
    heard = {cursor[at : at + _DIGITS] for at in range(0, len(cursor), _DIGITS)}
    votes = {werewolf_ref(item.host, item.id): item for item in stored if item.type == "vote"}
    latest_first = sorted(stored, key=lambda item: -item.since)
    followed = list(dict.fromkeys(werewolf_ref(item.host, item.id) for item in latest_first))[:MAX_GAMES]
    items, told = dict(votes), set(map(_mark, votes.values()))
    for game_ref, found in zip(followed, verdicts.get_many(store, followed), strict=True):
        if found is None:
            continue
        verdict = jsontext.loads_as(found.json, Verdict)
        current = set(_current_speeches(verdict))
        told |= heard & {each[:_DIGITS] for each in current}
        spoken = (speech.id for period in verdict.timeline for speech in period.speeches)
        old = {each for each in spoken if each not in current or each[:_DIGITS] in heard}
        item = with_speeches(votes.get(game_ref), verdict, pubkey, now, old)
        if item:
            items[game_ref] = item
            told.update(speech.id[:_DIGITS] for speech in item.speeches or ())
    return Conversation(list(items.values()), "".join(sorted(told)), not told <= heard)


def _current_speeches(verdict: Verdict) -> Iterable[str]:
    counts: Counter[str] = Counter()
    for speech in reversed(latest_speeches(verdict)):
        counts[speech.player] += 1
        if counts[speech.player] <= MAX_SPEECHES_A_PLAYER:
            yield speech.id


def _mark(vote: WerewolfItem) -> str:
    return hashlib.sha256(f"{vote.host}/{vote.id}/{vote.phase}".encode()).hexdigest()[:_DIGITS]
