"""One player's view of a Werewolf game as lines for a terminal. What is due comes last, by the prompt."""

from collections.abc import Iterator

from arbiter.agents.werewolf.view import Seat
from arbiter.cli.werewolf.report import label, story_lines
from engine.dates import utc
from engine.werewolf.protocol import ABSTAIN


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


def _standing(seat: Seat) -> str:
    view = seat.view
    if view.me not in view.players:
        if view.status != "open":
            return "You are not in this game."
        return "You are signed up." if view.signed_up else "You are not signed up."
    role = f"a {view.role}" if view.role else "whose role DM has not arrived"
    fate = "" if view.me in view.alive else ", and out of the game"
    return f"You are {label(seat.verdict, view.me)}, {role}{fate}."
