"""Short ways to ask about a verdict."""

from engine.gomoku.protocol import POINTS


def why(verdict, event):
    """Why the event is ignored, or None if it is not."""
    return next((entry.why for entry in verdict.ignored if entry.id == event.id), None)


def grade(verdict, event):
    return next(entry.grade for entry in verdict.results + verdict.rulings if entry.id == event.id)


def ending(verdict):
    return verdict.outcome and (verdict.outcome.result, verdict.outcome.reason, verdict.outcome.plies)


def rules(verdict):
    return {reading.rule for reading in verdict.readings}


def live(match):
    """`seen` for a match whose events so far each arrived half a second after its date."""
    return {event.id: event.created_at + 0.5 for event in match.events}


def interleave(black, white):
    moves = [None] * (len(black) + len(white))
    moves[::2], moves[1::2] = black, white
    return moves


def drawn_game():
    """All 225 points, in a pattern with no run longer than two."""
    is_black = {name: (number % 15 // 2 + number // 15) % 2 == 0 for number, name in enumerate(POINTS)}
    return interleave([p for p in POINTS if is_black[p]], [p for p in POINTS if not is_black[p]])
