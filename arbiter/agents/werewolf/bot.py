"""The bots' way of playing, as the three functions that any author writes.

A bot opens the day by accusing somebody, and answers whoever accuses it. It then votes for the player whom
the day's speeches accuse most, so what others say counts. All bots break a tie alike, so their votes agree
and games end. Each departs from that where its role knows better.
"""

import random
import re
from collections import Counter

from arbiter.agents.werewolf.view import PlayerView, comparable
from engine.werewolf.wording import short

NAMES = ("Alder", "Birch", "Cedar", "Elm", "Fir", "Hazel", "Larch", "Maple", "Rowan")
_SEERS_WEIGHT = 3
_ACCUSATIONS = (
    "{} has been very quiet.",
    "I do not trust {}.",
    "Where was {} last night?",
    "I have my eye on {}.",
    "Something about {} does not add up.",
)
_DENIALS = ("You are wrong about me, ", "Do not waste your vote on me, ", "I am no wolf, ")


def speak(view: PlayerView) -> str | None:
    own = [speech.text for speech in view.timeline[-1].speeches if speech.player == view.me]
    denials = " ".join(text for text in own if text.startswith(_DENIALS))
    accusers = [accuser for accuser, accused in _accusations(view) if accused == view.me]
    unanswered = [_name(view, each) for each in accusers if not _mentions(view, denials, each)]
    suspect = _most_suspect(view, random.sample(view.alive, len(view.alive)))
    if not own and suspect in _found(view, "wolf"):
        return f"I am the seer, and {_name(view, suspect)} is a wolf."
    if unanswered:
        return f"{random.choice(_DENIALS)}{' and '.join(unanswered)}."
    return None if own else random.choice(_ACCUSATIONS).format(_name(view, suspect))


def vote(view: PlayerView) -> str:
    suspects = sorted(view.alive)
    random.Random(f"{view.id} {view.phase}").shuffle(suspects)
    weights: Counter[str] = Counter()
    for (_, accused), weight in _accusations(view).items():
        weights[accused] += weight
    return _most_suspect(view, sorted(suspects, key=lambda each: -weights[each]))


def act(view: PlayerView) -> str:
    if view.role == "doctor":
        return random.choice(view.targets)
    spared = [view.me, *(answer.target for answer in view.seer_results)]
    if view.role == "wolf" and view.me in view.bots and view.phase == "night-1":
        spared += set(view.players) - set(view.bots)  # The host's guests came to play at least a day.
    return random.choice([each for each in view.targets if each not in spared] or view.targets)


def _accusations(view: PlayerView) -> dict[tuple[str, str], int]:
    """Today's, by accuser and accused, with their weights. To name a player accuses it, but for a denial."""
    found: dict[tuple[str, str], int] = {}
    for speech in view.timeline[-1].speeches:
        weight = _SEERS_WEIGHT if "i am the seer" in comparable(speech.text) else 1
        others = [] if speech.text.startswith(_DENIALS) else view.alive
        for player in others:
            if player != speech.player and _mentions(view, speech.text, player):
                found[speech.player, player] = max(weight, found.get((speech.player, player), 0))
    return found


def _mentions(view: PlayerView, text: str, player: str) -> bool:
    name = re.escape(comparable(_name(view, player)))
    return short(player) in text or re.search(rf"(?<!\w){name}(?!\w)", comparable(text)) is not None


def _most_suspect(view: PlayerView, suspects: list[str]) -> str:
    """The first, unless this player's role knows better."""
    wolves, spared = _found(view, "wolf"), [view.me, *view.wolves, *_found(view, "not-wolf")]
    return min(suspects, key=lambda each: (each not in wolves, each in spared, each == view.me))


def _found(view: PlayerView, sight: str) -> list[str]:
    return [answer.target for answer in view.seer_results if answer.result == sight]


def _name(view: PlayerView, player: str) -> str:
    return view.names.get(player) or short(player)
