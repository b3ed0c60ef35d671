"""A Werewolf game in words for a model: the story so far, its role, and which tool to call next.

Players are called by the start of their keys, which the tools take as targets. Anyone can take any name.
"""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from arbiter.agents.werewolf import PlayerView
from arbiter.mcp.results import by_deadline
from arbiter.mcp.untrusted import MAX_NAME_LENGTH, marked
from engine.werewolf.protocol import MAX_PLAYERS, Role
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


def short(pubkey: str | None) -> str:
    """Twelve digits, since a rival could grind a key that shares eight while sign-up is open."""
    return pubkey[:12] if pubkey else "nobody"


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


def view_lines(view: PlayerView) -> Iterator[str]:
    yield f"Werewolf game {view.id} ({view.phase or view.status}), hosted by {view.host}."
    if view.status == "open":
        yield f"Sign-ups so far: {len(view.signups)}{', with yours' if view.signed_up else ''}."
    for player in view.players[: 2 * MAX_PLAYERS]:
        yield _player_line(view, player)
    for period in view.timeline:
        yield from _period_lines(period)
    if view.role:
        yield f"You are a {view.role}." + (f" {_GOALS[view.role]}" if view.status == "playing" else "")
    fellows = [short(wolf) for wolf in view.wolves[:MAX_PLAYERS] if wolf != view.me]
    if fellows:
        yield f"Your fellow wolves: {', '.join(fellows)}."
    for answer in view.seer_results[-MAX_PERIODS:]:
        yield f"In night-{answer.n} you saw that {short(answer.target)} is {sight_words(answer.result)}."
    if view.choice:
        yield f"Your choice in {view.phase}: {short(view.choice)}."
    if view.winner:
        yield f"The host gave the game to the {view.winner}."


def _player_line(view: PlayerView, player: str) -> str:
    name = f" {marked(view.names[player], MAX_NAME_LENGTH)}" if player in view.names else ""
    facts = ["you"] if player == view.me else []
    facts.append("alive" if player in view.alive else "out")
    if view.roles and player in view.roles:
        facts.append(view.roles[player])
    return f"Player {player}{name}: {', '.join(facts)}."


def _period_lines(period: Period) -> Iterator[str]:
    yield f"{period.phase}:"
    if period.speeches_omitted:
        yield f"  ({period.speeches_omitted} speeches are left out.)"
    for speech in period.speeches:
        yield f"  {short(speech.player)} said {marked(speech.text)}"
    for vote in period.votes:
        yield f"  {short(vote.player)} {f'voted for {short(vote.target)}' if vote.target else 'abstained'}."
    if period.result:
        yield f"  {short(period.result.victim)} was {'killed' if period.kind == 'night' else 'voted out'}."
        for player in period.result.removed[:MAX_PLAYERS]:
            yield f"  {short(player)} was removed for missing too many turns."
    elif not period.speeches and not period.votes:
        yield "  Under way."


def due_next(view: PlayerView, now: float) -> str:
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
    targets = ", ".join(map(short, view.targets[: 2 * MAX_PLAYERS]))
    how = f"with {game} and a target, {by_deadline(view.deadline, now)}. Targets: {targets}."
    if view.due == "vote":
        return f"Speak with werewolf_say if you wish, and then call werewolf_vote {how}"
    return f"Choose whom to {view.due}: call werewolf_act {how}"
