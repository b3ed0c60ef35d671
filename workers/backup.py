"""What a command does for itself after it has filled a store, as no worker may be running."""

from collections.abc import Callable, Iterable

from engine.relay_urls import public_name, without_secrets
from workers import jobs, ratings
from workers.store import Store, judging, outbox, room
from workers.store.outbox import Signed

_GAMES_A_STEP = 50
_LONGEST_REST_S = 10


def restore_rulings(store: Store, rulings: Iterable[Signed]) -> None:
    """So that their decisions are not signed again. The store's own record of one stands."""
    for ruling in sorted(rulings, key=lambda ruling: ruling.event.created_at):
        # Releases before 2.0 kept a relay's whole URL, which may hold a password.
        for url, delivery in ruling.relays.items():
            delivery.message = without_secrets(delivery.message, url)
        ruling.relays = {public_name(url): delivery for url, delivery in ruling.relays.items()}
        if ruling.decision not in {ours.decision for ours in outbox.signed(store, ruling.game)}:
            outbox.add(store, ruling)


def judge_waiting(store: Store, clock: Callable[[], float], on_progress: Callable[[int], None]) -> None:
    """Do here and now what the workers would, without the rests that they give a heavy game."""
    until = clock() + _LONGEST_REST_S
    while game_refs := judging.take_due_games(store, until, _GAMES_A_STEP):
        jobs.judge_games(store, game_refs, clock)
        on_progress(len(game_refs))


def old_games(store: Store, before: float, now: float) -> room.Old:
    """Bring the ratings up to date, so that it is known which games are rated."""
    last_verdict = store.counter("verdicts")
    ratings.finish(store, now)
    return room.Old(before, last_verdict)
