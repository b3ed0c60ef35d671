"""The pages of a Werewolf game, and of the list of them."""

import json
import shlex
from collections import Counter, defaultdict
from itertools import chain, zip_longest
from typing import NamedTuple, get_args

from aiohttp import web

from arbiter.nostr.nip19 import npub
from arbiter.web.api import ratings
from arbiter.web.context import RequestContext
from arbiter.web.pages.guides import relays_to_play_on
from arbiter.web.pages.rendering import list_page, page
from arbiter.web.people import People
from arbiter.web.routes import Routes
from arbiter.web.werewolf import api
from arbiter.web.werewolf.api import OneWerewolfGame, WerewolfQuery
from engine import jsontext
from engine.events import Event
from engine.werewolf.exhibits import VERBS, exhibits
from engine.werewolf.narration import explanations
from engine.werewolf.protocol import SIGN_UP, game_tags
from engine.werewolf.verdict import Problem, Status, Verdict
from workers.store import Store, archive

routes = Routes()


@routes.get("/werewolf")
def game_list(context: RequestContext, asked: WerewolfQuery) -> web.Response:
    found = api.list_werewolf_games(context, asked)
    return list_page(context, "Werewolf games", found, asked, get_args(Status), "werewolf/list.html")


@routes.get("/werewolf/{host}/{id}")
def werewolf_game(context: RequestContext, asked: OneWerewolfGame) -> web.Response:
    game = api.listed_game(context, asked.find(context.store))
    people = People(context)
    for pubkey, name in game.names.items():  # At this table, they call each other by these names.
        people[pubkey].name = name
    return page(
        context,
        "werewolf/game.html",
        game=game,
        people=people,
        proof=Proof(context.store, game),
        explanations=explanations(game),
        instructions=_instructions(game, *relays_to_play_on(context)),
        verbs=VERBS,
        tallies={
            each.phase: Counter(vote.target for vote in each.votes).most_common() for each in game.timeline
        },
        rating=ratings.rating_of(context, asked.game_ref, game),
    )


class Instructions(NamedTuple):
    """How to sign up for a game, and to play it."""

    relays: list[str]
    is_cut: bool
    """A path was left off one of them."""
    commands: dict[str, str]
    sign_up: str
    """The event as JSON, still to be dated and signed."""


def _instructions(game: Verdict, relays: list[str], is_cut: bool) -> Instructions:
    options = ["--host", npub(game.host), "--sk-file", "player.json"]
    options += [word for url in relays for word in ("--relay", url)]
    arguments = {
        "join": ["--name", "Ann"],
        "wait": [],
        "say": ["I trust Bob."],
        "vote": ["Bob"],
        "act": ["Bob"],
    }
    commands = {
        name: shlex.join(["arbiter", "werewolf", name, game.id, *words, *options])
        for name, words in arguments.items()
    }
    event = {"kind": SIGN_UP, "tags": game_tags(game.id), "content": jsontext.dumps({"name": "Ann"})}
    return Instructions(relays, is_cut, commands, json.dumps(event))


MAX_EVENTS = 60
"""A host chooses how many problems its game has, and each event may be of 64 KiB."""


class Proof:
    """The events behind a game's problems, and where in its timeline each problem belongs."""

    def __init__(self, store: Store, verdict: Verdict) -> None:
        self.events = _events(store, verdict.problems)
        self.exhibits = exhibits(verdict, list(self.events.values()))
        self.problems_at: defaultdict[str | None, list[tuple[int, Problem]]] = defaultdict(list)
        """By place in the timeline, with each problem's number. Its first event is the one at fault."""
        for number, problem in enumerate(verdict.problems, start=1):
            if problem.events and problem.events[0] in self.exhibits:
                self.problems_at[self.exhibits[problem.events[0]].place].append((number, problem))


def _events(store: Store, problems: list[Problem]) -> dict[str, Event]:
    """Every problem's first event is taken before any problem's second."""
    in_turn = chain.from_iterable(zip_longest(*(problem.events for problem in problems)))
    event_ids = list(dict.fromkeys(filter(None, in_turn)))[:MAX_EVENTS]
    found = (archive.get(store, event_id) for event_id in event_ids)
    return {event.id: event for event in found if event}
