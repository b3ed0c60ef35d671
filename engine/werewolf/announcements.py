"""Checks on the host's announcements alone, which need neither the roles nor the DMs (V6)."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

from engine.dates import duration
from engine.werewolf.messages import End, Open, Result, Reveal, Start, Unreadable
from engine.werewolf.protocol import MAX_PLAYERS, MIN_PLAYERS, SLACK_S
from engine.werewolf.record import Record, Said, by_phase
from engine.werewolf.verdict import Problem
from engine.werewolf.wording import phase_words, short

M = TypeVar("M")


def completeness(record: Record) -> Iterator[Problem]:
    for said in record.all(Unreadable):
        message = f"The host's `{said.says.type}` is in a form that we do not know."
        yield Problem("unreadable", message, [said.id])
    for name in ("open", "start", "end"):
        if record.first_of_type(name) is None:
            yield Problem("missing", f"The host's `{name}` is not in the record.", [])


def equivocation(record: Record) -> Iterator[Problem]:
    yield from _two_versions("`open`", record.all(Open), lambda m: (m.test, m.phase_secs, m.max_strikes))
    yield from _two_versions("`start`", record.all(Start), lambda m: (set(m.players), m.commit, m.dm_pubkey))
    yield from _two_versions("`end`", record.all(End), lambda m: m.winner)
    yield from _two_versions(
        "`reveal`", record.all(Reveal), lambda m: (m.salt, m.roles, m.dm_pubkey, m.conv_keys)
    )
    for phase, results in by_phase(record.all(Result)).items():
        yield from _two_versions(f"result of {phase_words(phase)}", results, lambda m: m.victim)
        with_removals = [said for said in results if said.says.removed is not None]
        yield from _two_versions(
            f"removals of {phase_words(phase)}", with_removals, lambda m: set(m.removed or ())
        )


def dm_key(record: Record) -> Iterator[Problem]:
    named = dict(reversed(record.dm_keys))
    if not named:
        yield Problem("missing", "No announcement that we can read names the DM key.", [])
    if len(named) > 1:
        yield Problem("dm-key", "The announcements name different DM keys.", list(named.values()))
    if record.host in named:
        yield Problem("dm-key", "The DM key is the host's own, not a fresh one.", [named[record.host]])


def seating(record: Record, start: Said[Start]) -> Iterator[Problem]:
    if record.host in record.players:
        yield Problem("host-plays", "The host is one of the players.", [start.id])
    if not MIN_PLAYERS <= len(record.players) <= MAX_PLAYERS:
        message = f"The game has {len(record.players)} players, and needs {MIN_PLAYERS} to {MAX_PLAYERS}."
        yield Problem("player-count", message, [start.id])
    for player in record.players:
        if player not in record.sign_ups and player != record.host:
            yield Problem("missing", f"No sign-up by {short(player)} is in the record.", [start.id])


def phase_order(record: Record) -> Iterator[Problem]:
    begun = [record.phases[phase] for phase in record.sequence if phase in record.phases]
    for earlier, later in pairwise(begun):
        if later.time < earlier.time:
            message = (
                f"The host began {phase_words(later.says.phase)} before {phase_words(earlier.says.phase)}."
            )
            yield Problem("phase-order", message, [earlier.id, later.id])
    reveal = record.first_of_type("reveal")
    last = max(record.results.values(), key=lambda said: said.time, default=None)
    if reveal and last and reveal.time < last.time:
        message = f"The host revealed the roles before the result of {phase_words(last.says.phase)}."
        yield Problem("phase-order", message, [reveal.id, last.id])


def timing(record: Record, settings: Open) -> Iterator[Problem]:
    for phase in record.sequence:
        window = record.window(phase)
        if window is None:
            continue
        began, allowed_s = record.phases[phase], window.deadline - window.opens
        if allowed_s < settings.phase_secs - SLACK_S:
            allowed = duration(allowed_s) if allowed_s > 0 else "no time"
            promised = duration(settings.phase_secs)
            message = f"The host allowed {allowed} for {phase_words(phase)}, having promised {promised}."
            yield Problem("early-close", message, [began.id])
        if phase.is_night and window.closed < window.deadline - SLACK_S:
            early = duration(window.deadline - window.closed)
            message = f"The host closed {phase_words(phase)} early, {early} before its deadline."
            yield Problem("early-close", message, [began.id, record.results[phase].id])


def _two_versions(what: str, saids: Sequence[Said[M]], gist: Callable[[M], object]) -> Iterator[Problem]:
    for earlier, later in pairwise(saids):
        if gist(earlier.says) != gist(later.says):
            yield Problem(
                "equivocation", f"The host signed two versions of the {what}.", [earlier.id, later.id]
            )
            return
