"""One player's view of a Werewolf game as lines for a terminal. What is due comes last, by the prompt."""

from collections.abc import Iterator

from arbiter.agents.werewolf.player import seat_words
from arbiter.agents.werewolf.view import Seat, deck_words
from arbiter.cli.werewolf.report import label, story_lines
from engine.dates import utc
from engine.werewolf.inbox import WerewolfItem
from engine.werewolf.protocol import ABSTAIN
from engine.werewolf.wording import short


def status_lines(seat: Seat) -> Iterator[str]:
    view, verdict = seat.view, seat.verdict
    yield f"Werewolf {view.id}: {view.status}"
    yield from story_lines(verdict)
    yield ""
    if view.status == "ended":
        yield (
            f"The host gave the game to the {view.winner}."
            if view.winner
            else "The host has revealed the roles."
        )
    else:
        yield verdict.summary
    if view.deck:
        yield f"The deck: {deck_words(view.deck)}."
    if view.bots:
        yield f"The host's own bots: {', '.join(label(verdict, each) for each in view.bots)}"
    yield _standing(seat)
    fellows = [label(verdict, wolf) for wolf in view.wolves if wolf != view.me]
    if fellows:
        yield f"Your fellow wolves: {', '.join(fellows)}"
    for answer in view.seer_results:
        yield f"In night-{answer.n} you saw {label(verdict, answer.target)}: {answer.result}"
    if view.choice:
        choice = ABSTAIN if view.choice == ABSTAIN else label(verdict, view.choice)
        yield f"Your choice in {view.phase}: {choice}"
    if view.due and view.deadline is not None:
        command = f"arbiter werewolf {'vote' if view.due == 'vote' else 'act'} {view.id} TARGET"
        yield f"Due from you by {utc(view.deadline)}: {view.due}, with `{command}`"
    elif view.status == "playing":
        yield "Nothing is due from you."


def item_lines(item: WerewolfItem) -> Iterator[str]:
    def called(player: str) -> str:
        name = (item.names or {}).get(player)
        return f"{name} ({short(player)})" if name else short(player)

    for speech in item.speeches or ():
        yield f'{called(speech.player)} says: "{speech.text}{"…" if speech.cut else ""}"'
    if item.deadline is not None:
        yield f"The deck: {deck_words(item.deck)}. Alive: {', '.join(map(called, item.alive))}."
        yield f"{item.summary} Send `arbiter werewolf {item.type} {item.id} TARGET` by {utc(item.deadline)}."


def _standing(seat: Seat) -> str:
    view = seat.view
    if view.me not in view.players:
        return "You are not signed up." if view.status == "open" and not view.signed_up else seat_words(view)
    role = f"a {view.role}" if view.role else "whose role DM has not arrived"
    fate = "" if view.me in view.alive else ", and out of the game"
    return f"You are {label(seat.verdict, view.me)}, {role}{fate}."
