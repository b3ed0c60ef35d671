"""A verdict without the words of the keys that the operator has hidden. What they did stays."""

from collections.abc import Container

from msgspec.structs import replace

from engine.werewolf.verdict import Period, Verdict

HIDDEN_SPEECH = "(The operator of this arbiter has hidden this speech.)"


def without_words_of(verdict: Verdict, hidden: Container[str]) -> Verdict:
    signups = [replace(each, name=None) if each.pubkey in hidden else each for each in verdict.signups]
    timeline = [_without_speeches_of(period, hidden) for period in verdict.timeline]
    verdict = replace(verdict, signups=signups, timeline=timeline)
    if verdict.host not in hidden:
        return verdict
    settings = replace(verdict.settings, note="") if verdict.settings else None
    return replace(verdict, settings=settings, cancel_reason=None)


def _without_speeches_of(period: Period, hidden: Container[str]) -> Period:
    speeches = [
        replace(speech, text=HIDDEN_SPEECH, cut=False) if speech.player in hidden else speech
        for speech in period.speeches
    ]
    return replace(period, speeches=speeches)
