"""The events that prove a problem, in words: what each one is, and what it said.

A problem lists only ids. Given the events, an equivocation reads:

    The host's `end`. It gives the game to the village.
    The host's `end`. It gives the game to the wolves.

A DM is opened with the keys of a reveal that is among the events. As in a problem's message, players are
named by the first digits of their keys, and no stranger's text gets in.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from engine import nip04
from engine.bounds import clamped
from engine.dates import duration, utc
from engine.events import Event, is_hex32
from engine.werewolf import messages
from engine.werewolf.messages import End, Open, PhaseStart, Result, Reveal, RoleNotice, SeerResult, Start
from engine.werewolf.protocol import ANNOUNCEMENT, VOTE, Phase
from engine.werewolf.timeline import MAX_SEATS
from engine.werewolf.verdict import Verdict
from engine.werewolf.wording import phase_words, short, short_list, sight_words

BEFORE_PLAY, AFTER_PLAY = "start", "end"
VERBS = {"kill": "attacks", "see": "checks", "protect": "protects"}


class Exhibit(NamedTuple):
    what: str
    says: str
    place: str | None
    """Where it belongs in the timeline: a phase, `BEFORE_PLAY` or `AFTER_PLAY`."""


def exhibits(verdict: Verdict, events: Sequence[Event]) -> dict[str, Exhibit]:
    """By id, for those of these events that the verdict's problems can name."""
    said = {each.id: messages.read_announcement(each) for each in events if each.kind == ANNOUNCEMENT}
    reveals = [message for message in said.values() if isinstance(message, Reveal)]
    found = _night_actions(verdict)
    for event in events:
        if event.kind == ANNOUNCEMENT:
            found[event.id] = _announcement(said[event.id])
        elif event.kind == VOTE:
            found[event.id] = _vote(event)
        elif event.kind == nip04.DM and event.pubkey == verdict.dm_pubkey:
            found[event.id] = _host_dm(verdict.id, event, reveals)
        elif event.kind == nip04.DM:
            found.setdefault(event.id, Exhibit(f"A DM from {short(event.pubkey)} to the host", "", None))
    return found


def _night_actions(verdict: Verdict) -> dict[str, Exhibit]:
    return {
        action.id: Exhibit(
            f"An action in {phase_words(period.phase)}",
            f"{short(action.player)} {VERBS[action.action]} {short(action.target)}.",
            period.phase,
        )
        for period in verdict.timeline
        for action in period.actions
    }


def _vote(event: Event) -> Exhibit:
    phase, target = Phase.named(event.tag("phase")), event.tag("p")
    choice = f"votes against {short(target)}" if is_hex32(target) else "abstains"
    what = f"A vote in {phase_words(phase)}" if phase else "A vote"
    return Exhibit(what, f"{short(event.pubkey)} {choice}.", str(phase) if phase else None)


def _announcement(message: messages.Message | messages.Unreadable | None) -> Exhibit:
    match message:
        case Open():
            says = (
                f"A phase lasts {duration(message.phase_secs)}, strike {clamped(message.max_strikes)} "
                f"removes a player, and it is {'a' if message.test else 'no'} test."
            )
            return Exhibit("The host's opening", says + _dm_key(message), BEFORE_PLAY)
        case Start():
            says = f"It seats {short_list(message.players)}, and commits to the hash `{message.commit}`."
            return Exhibit("The host's start", says + _dm_key(message), BEFORE_PLAY)
        case PhaseStart():
            says = (
                "It names no deadline."
                if message.deadline is None
                else f"It runs until {utc(message.deadline)}."
            )
            return Exhibit(f"The host's start of {phase_words(message.phase)}", says, message.phase)
        case Result():
            return Exhibit(
                f"The host's result of {phase_words(message.phase)}", _fates(message), message.phase
            )
        case End():
            return Exhibit("The host's end", f"It gives the game to the {message.winner}.", AFTER_PLAY)
        case Reveal():
            return Exhibit("The host's reveal", _revealed(message) + _dm_key(message), AFTER_PLAY)
    return Exhibit("An announcement by the host", "We cannot read it.", None)


def _dm_key(message: Open | Start | Reveal) -> str:
    return f" Its DM key is `{message.dm_pubkey[:16]}…`." if message.dm_pubkey else ""


def _fates(result: Result) -> str:
    fate = "killed" if result.phase.startswith("night") else "voted out"
    removed = "" if result.removed is None else f", and that strikes removed {short_list(result.removed)}"
    return f"It says that {short(result.victim)} was {fate}{removed}."


def _revealed(reveal: Reveal) -> str:
    dealt = sorted(reveal.roles.items())[:MAX_SEATS]
    roles = ", ".join(f"{short(player)} as a {role}" for player, role in dealt) or "no roles"
    return f"It shows {roles}. Its salt begins `{reveal.salt[:16]}`."


def _host_dm(game_id: str, dm: Event, reveals: Iterable[Reveal]) -> Exhibit:
    player = dm.tag("p")
    what = f"The host's DM to {short(player)}" if is_hex32(player) else "A DM from the host"
    text = _opened(dm, reveals)
    if text is None:
        return Exhibit(what, "No revealed key opens it.", None)
    message = messages.read_host_dm(game_id, dm, text)
    if isinstance(message, RoleNotice):
        pack = f", and names {short_list(message.wolves)} as the wolves" if message.wolves else ""
        return Exhibit(what, f"It says that this player is a {message.role}{pack}.", BEFORE_PLAY)
    if isinstance(message, SeerResult):
        night = Phase(True, clamped(message.n))
        says = f"It says that {short(message.target)} is {sight_words(message.result)}."
        return Exhibit(f"{what} in {phase_words(night)}", says, str(night))
    return Exhibit(what, "We cannot read it.", None)


def _opened(dm: Event, reveals: Iterable[Reveal]) -> str | None:
    for reveal in reveals:
        key = reveal.conv_keys.get(dm.tag("p") or "")
        if isinstance(key, str) and is_hex32(key.lower()):
            text = nip04.decrypt(bytes.fromhex(key), dm.content)
            if text is not None:
                return text
    return None
