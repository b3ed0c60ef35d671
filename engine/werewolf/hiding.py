"""A verdict without the words of the keys that the operator has hidden. What they did stays.

The other players call a key by the name in its sign-up or its profile, so those go from their words too.
"""

import re
from collections.abc import Callable, Container

from msgspec.structs import replace

from engine.game import ProfileNames
from engine.werewolf.verdict import Speech, Verdict

HIDDEN_SPEECH = "(The operator of this arbiter has hidden this speech.)"


def without_words_of(verdict: Verdict, hidden: Container[str], names_of: ProfileNames) -> Verdict:
    names = [each.name for each in verdict.signups if each.name and each.pubkey in hidden]
    present = {verdict.host, *verdict.players, *(each.pubkey for each in verdict.signups)}
    blank = _blanking(names + [name for pubkey in present if pubkey in hidden for name in names_of(pubkey)])

    def shown(speech: Speech) -> Speech:
        if speech.player in hidden:
            return replace(speech, text=HIDDEN_SPEECH, cut=False)
        return replace(speech, text=blank(speech.text))

    def hosts(text: str) -> str:
        return "" if verdict.host in hidden else blank(text)

    return replace(
        verdict,
        signups=[replace(each, name=None) if each.pubkey in hidden else each for each in verdict.signups],
        timeline=[replace(period, speeches=list(map(shown, period.speeches))) for period in verdict.timeline],
        settings=replace(verdict.settings, note=hosts(verdict.settings.note)) if verdict.settings else None,
        cancel_reason=hosts(verdict.cancel_reason or "") or None,
    )


def _blanking(names: list[str]) -> Callable[[str], str]:
    """Puts stars for these names, in any case, except inside a longer word. A name may have been cut."""
    if not names:
        return str
    longest_first = sorted(names, key=len, reverse=True)
    either = "|".join(re.sub("(?<=.)…$", "[a-z0-9]*", re.escape(name)) for name in longest_first)
    pattern = re.compile(rf"(?<![a-z0-9])(?:{either})(?![a-z0-9])", re.IGNORECASE)
    return lambda text: pattern.sub(lambda name: "*" * len(name[0]), text)
