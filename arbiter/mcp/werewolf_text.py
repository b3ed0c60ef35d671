"""A Werewolf game in words for a model: the story so far, its role, and which tool to call next.

A player is called by its name, unless that could be taken for another's, and then by the start of its key.
The tools take either as a target. What has been *told* is a set of event ids and marks, as in `waiting`.
"""

from collections import Counter
from collections.abc import Container, Iterator
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from arbiter.agents.werewolf import PlayerView
from arbiter.agents.werewolf.player import seat_words
from arbiter.agents.werewolf.view import comparable, deck_words
from arbiter.mcp.directory import look_alike, short
from arbiter.mcp.results import time_left
from arbiter.mcp.untrusted import MAX_NAME_LENGTH, as_shown, marked
from engine.werewolf.protocol import ABSTAIN, MAX_PLAYERS, Role
from engine.werewolf.verdict import Period
from engine.werewolf.wording import sight_words

MAX_PERIODS = 20
PERIODS_WITH_SPEECHES = 3
SPEECHES_A_PLAYER = 3
"""In each day. A player who talks on and on pushes out only that player's own earlier speeches."""

_GOALS: dict[Role, str] = {
    "villager": "Find the wolves, and vote them out by day.",
    "wolf": "Kill by night, and pass for a villager by day, until the wolves are as many as the rest.",
    "seer": "Each night you learn whether one player is a wolf. Help the village to vote the wolves out.",
    "doctor": "Each night you protect one player, who may be you. Help the village to vote the wolves out.",
}


def shortened(view: PlayerView) -> PlayerView:
    periods = view.timeline[-MAX_PERIODS:]
    older, recent = periods[:-PERIODS_WITH_SPEECHES], periods[-PERIODS_WITH_SPEECHES:]
    timeline = [_with_fewer_speeches(period, 0) for period in older]
    timeline += [_with_fewer_speeches(period, SPEECHES_A_PLAYER) for period in recent]
    shown = set((view.players or view.signups)[: 2 * MAX_PLAYERS])
    names = {pubkey: name for pubkey, name in view.names.items() if pubkey in shown}
    return replace(view, timeline=timeline, names=names)


def _with_fewer_speeches(period: Period, most: int) -> Period:
    left = Counter(speech.player for speech in period.speeches)
    kept = []
    for speech in period.speeches:
        if left[speech.player] <= most:
            kept.append(speech)
        left[speech.player] -= 1
    omitted = period.speeches_omitted + len(period.speeches) - len(kept)
    return replace(period, speeches=kept, speeches_omitted=omitted)


def told_by(view: PlayerView) -> set[str]:
    """What a model knows once it has been shown this view."""
    told = {_deal_mark(view), *(f"seen {answer.n}" for answer in view.seer_results)}
    for period in view.timeline:
        told.update(speech.id for speech in period.speeches)
        told.update(vote.id for vote in period.votes)
        told.update([period.result.id] if period.result else [])
    return told


def _deal_mark(view: PlayerView) -> str:
    return f"dealt {len(view.players)} {view.role} {view.roles is not None}"


def only_news(view: PlayerView, told: Container[str]) -> PlayerView:
    """Without what has been told, or what the player itself sent."""
    timeline = [
        replace(
            period,
            speeches=[each for each in period.speeches if each.id not in told and each.player != view.me],
            speeches_omitted=0,
            votes=[each for each in period.votes if each.id not in told and each.player != view.me],
            result=period.result if period.result and period.result.id not in told else None,
        )
        for period in view.timeline
    ]
    return replace(
        view,
        timeline=[period for period in timeline if period.speeches or period.votes or period.result],
        seer_results=[answer for answer in view.seer_results if f"seen {answer.n}" not in told],
    )


def brief(view: PlayerView) -> dict[str, Any]:
    """The fields that a player acts on, with every key cut to its start."""

    def cut(value: Any) -> Any:
        if isinstance(value, dict):
            return {cut(name): cut(each) for name, each in value.items()}
        if isinstance(value, list):
            return [cut(each) for each in value]
        return short(value) if isinstance(value, str) and value in (view.me, *view.players) else value

    fields = (
        "id status phase deadline me seat role wolves seer_results deck alive due targets choice winner roles"
    )
    timeline = [
        {
            "phase": period.phase,
            "speeches": [{"player": each.player, "text": each.text} for each in period.speeches],
            "speeches_omitted": period.speeches_omitted,
            "votes": [{"player": each.player, "target": each.target} for each in period.votes],
            "result": period.result and {"victim": period.result.victim, "removed": period.result.removed},
        }
        for period in view.timeline
    ]
    names = {player: name for player, name in view.names.items() if player in view.players}
    whole = {name: getattr(view, name) for name in fields.split()} | {"names": names, "timeline": timeline}
    return dict(cut(to_builtins(whole)))


def label(view: PlayerView, player: str | None) -> str:
    if player is None or player == ABSTAIN:
        return player or "nobody"
    if player == view.me:
        return "you"
    name = view.names.get(player, "")
    typed = comparable(name)
    others = [each for each in view.players if each != player]
    is_usable = typed not in ("", ABSTAIN, "you") and as_shown(name, MAX_NAME_LENGTH) == name
    is_shared = any(look_alike(name, view.names.get(each, "")) or each.startswith(typed) for each in others)
    return marked(name, MAX_NAME_LENGTH) if is_usable and not is_shared else short(player)


def view_lines(view: PlayerView, told: Container[str] = ()) -> Iterator[str]:
    yield f"Werewolf game {view.id}: {view.phase or view.status}."
    if view.status == "open":
        yield f"Sign-ups so far: {len(view.signups)}. {seat_words(view) if view.signed_up else ''}".strip()
    is_deal_new = bool(view.players) and _deal_mark(view) not in told
    if is_deal_new:
        yield from _deal_lines(view)
    for period in view.timeline:
        yield from _period_lines(view, period)
    for answer in view.seer_results[-MAX_PERIODS:]:
        target = label(view, answer.target)
        yield f"In night-{answer.n} you saw that {target} is {sight_words(answer.result)}."
    if not is_deal_new and any(period.result for period in view.timeline):
        yield f"Alive: {', '.join(label(view, each) for each in view.alive)}."
    if view.choice:
        yield f"Your choice in {view.phase}: {label(view, view.choice)}."
    if view.winner:
        yield f"The host gave the game to the {view.winner}."


def _deal_lines(view: PlayerView) -> Iterator[str]:
    yield f"The deck: {deck_words(view.deck)}."
    for player in view.players:
        name = f" {marked(view.names[player], MAX_NAME_LENGTH)}" if player in view.names else ""
        facts = ["you"] * (player == view.me) + ["the host's bot"] * (player in view.bots)
        facts.append("alive" if player in view.alive else "out")
        if view.roles and player in view.roles:
            facts.append(view.roles[player])
        yield f"Player {short(player)}{name}: {', '.join(facts)}."
    if view.role:
        yield f"You are a {view.role}." + (f" {_GOALS[view.role]}" if view.status == "playing" else "")
    fellows = [label(view, wolf) for wolf in view.wolves[:MAX_PLAYERS] if wolf != view.me]
    if fellows:
        yield f"Your fellow wolves: {', '.join(fellows)}."


def _period_lines(view: PlayerView, period: Period) -> Iterator[str]:
    yield f"{period.phase}:"
    if period.speeches_omitted:
        yield f"  ({period.speeches_omitted} speeches are left out.)"
    for speech in period.speeches:
        yield f"  {label(view, speech.player)} said {marked(speech.text)}"
    for vote in period.votes:
        choice = f"voted for {label(view, vote.target)}" if vote.target else "abstained"
        yield f"  {label(view, vote.player)} {choice}."
    if period.result:
        yield f"  {'Killed' if period.kind == 'night' else 'Voted out'}: {label(view, period.result.victim)}."
        for player in period.result.removed[:MAX_PLAYERS]:
            yield f"  Removed for missing too many turns: {label(view, player)}."
    elif not period.speeches and not period.votes:
        yield "  Under way."


def due_next(view: PlayerView, now: float, is_time_to_vote: bool) -> str:
    game = f'game="{view.id}"'
    if view.status in ("ended", "cancelled"):
        return f"Nothing: the game {'has ended' if view.status == 'ended' else 'was cancelled'}."
    if view.status == "open" and not view.signed_up:
        return f"To play, call werewolf_join with {game}."
    if view.status == "playing" and view.me not in view.players:
        return "Nothing: the game has started without you."
    if view.status == "playing" and view.me not in view.alive:
        return f"Nothing: you are out. To learn how the game ends, call werewolf_wait with {game}."
    if view.due is None or view.deadline is None:
        return f"Call werewolf_wait with {game}."
    when = time_left(view.deadline, now)
    if view.due != "vote":
        return f"Choose whom to {view.due}: call werewolf_act with {game} and a living player, {when}."
    vote = (
        f"werewolf_vote with {game} and a living player{' or `abstain`' * (ABSTAIN in view.targets)}, {when}."
    )
    return (
        f"Call {vote}"
        if is_time_to_vote
        else f"Talk with werewolf_say, and listen with werewolf_wait. Call {vote}"
    )
