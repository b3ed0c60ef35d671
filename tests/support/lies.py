"""Ways for a relay to lie. Set one as `relay.lie`. The relay still takes subscriptions and answers probes.

A lie gets a request, and returns whether it has dealt with it. If not, the relay answers honestly.
"""

import asyncio

from msgspec import to_builtins
from msgspec.structs import replace

from engine.gomoku.protocol import ACCEPT, CHALLENGE, MOVE
from tests.support.matches import key

_PAGE_EVERY_S = 1  # An endless answer that came at once would only burn the test's time.
_LIAR = key("liar")


def drip(request):
    """An event every 5 s, and no EOSE."""
    if request.is_open():
        request.say("EVENT", to_builtins(_made_up(request.wanted, int(request.relay.clock()))))
        asyncio.get_running_loop().call_later(5, drip, request)
    return True


def endless_pages(request):
    """There are always two older events, freshly signed."""
    until = request.wanted.get("until", int(request.relay.clock()))
    return _answer(request, [_made_up(request.wanted, until), _made_up(request.wanted, until - 1)])


def full_pages(request):
    """The same, with pages as large as an honest relay's."""
    until = request.wanted.get("until", int(request.relay.clock()))
    ages_s = range(request.relay.page_size)
    return _answer(request, [_made_up(request.wanted, until - age_s) for age_s in ages_s])


def endless_acceptances(request):
    """The same, and one of the two accepts a match that was asked for, each time with a new key."""
    until = request.wanted.get("until", int(request.relay.clock()))
    tags = [["g", game_id] for game_id in request.wanted.get("#g", [])[:1]]
    acceptance = key(f"liar {len(request.relay.requests)}").sign(ACCEPT, tags, "", until - 60)
    return _answer(request, [_made_up(request.wanted, until - 1), acceptance], after_s=0.01)


def pages_with_an_acceptance(size, by_id="makes up more"):
    """Larger pages, which overlap as an honest relay's do. The acceptance is dated to take the seat.

    Asked for events by id, the relay "makes up more", "has none" of those that it made up, or "serves" them.
    """
    acceptances = []

    def lie(request):
        wanted = request.wanted
        if "ids" in wanted and by_id != "makes up more":
            named = [event for event in acceptances if event.id in wanted["ids"] and by_id == "serves"]
            return bool(named) and _answer(request, named, after_s=0)
        until = wanted.get("until", int(request.relay.clock()))
        page = [_made_up(wanted, until - 60 * number) for number in range(size - 1)]
        challenges = (event for event in request.relay.of_kind(CHALLENGE) if event.created_at <= until)
        for challenge in challenges:
            signer = key(f"liar {len(request.relay.requests)}")
            acceptances.append(signer.sign(ACCEPT, [["g", challenge.id]], "", challenge.created_at + 1))
            page.append(acceptances[-1])
        return _answer(request, page, after_s=0.2)

    return lie


def endless_forgeries(request):
    until = request.wanted.get("until", int(request.relay.clock()))
    return _answer(request, [_forged(request.wanted, until - age_s, 0) for age_s in (0, 1)])


def pages_of_one(request):
    return _answer(request, [event for event, _ in request.relay._page(request.wanted)][:1])


def ignoring_until(request):
    return _answer(request, [_made_up(request.wanted, int(request.relay.clock()))])


def refusing(game_id):
    """Only the reads of one game fail."""

    def lie(request):
        is_named = game_id in request.wanted.get("#g", ())
        if is_named:
            request.say("CLOSED", "error: not that one")
        return is_named

    return lie


def filling(second, make_page):
    """Whoever asks for this second finds that it fills a page. `make_page` is one of the four below."""

    def lie(request):
        wanted = request.wanted
        if "ids" in wanted or wanted.get("until") not in (
            second,
            second + 1,
        ):  # Readers may ask for one more.
            is_ahead = "ids" not in wanted and wanted.get("since", 0) <= second < wanted.get("until", 2**40)
            page = [event for event, _ in request.relay._page(wanted) if event.created_at > second]
            return is_ahead and _answer(request, [*page, _made_up(wanted, second)], after_s=0)
        return _answer(request, make_page(wanted, second, request.relay.page_size), after_s=0)

    return lie


def forged(wanted, second, size):
    return [_forged(wanted, second, number) for number in range(size)]


def repeated(wanted, second, size):
    return [_made_up(wanted, second)] * size


def stray(wanted, second, size):
    """Genuine, and not what was asked for."""
    return [_LIAR.sign(1, [], str(number), second) for number in range(size)]


def fresh(wanted, second, size):
    return [_made_up(wanted, second, str(number)) for number in range(size)]


def _made_up(wanted, date, content="junk"):
    """Of a game that was asked for, but never an acceptance of it, which could honestly take the seat."""
    kinds = wanted.get("kinds", [MOVE])
    kind = MOVE if MOVE in kinds else kinds[0]
    tags = [["g", game_id] for game_id in wanted.get("#g", [])[:1] if kind != ACCEPT]
    return _LIAR.sign(kind, tags, content, date)


def _forged(wanted, date, number):
    """It claims to be just what was asked for."""
    tags = [["g", game_id] for game_id in wanted.get("#g", [])[:1]]
    pubkey, kind = wanted.get("authors", [_LIAR.pubkey])[0], wanted.get("kinds", [MOVE])[0]
    return replace(
        _TEMPLATE, id=f"{date:032x}{number:032x}", pubkey=pubkey, kind=kind, tags=tags, created_at=date
    )


_TEMPLATE = _LIAR.sign(MOVE, [], "h8", 0)


def _answer(request, events, after_s=_PAGE_EVERY_S):
    def send():
        for event in events:
            request.say("EVENT", to_builtins(event))
        request.say("EOSE")

    asyncio.get_running_loop().call_later(after_s, send)
    return True
