"""What a visitor needs in order to sign up for an open game."""

import json
import shlex
from typing import NamedTuple

from arbiter.nostr.nip19 import npub
from engine import jsontext
from engine.werewolf.protocol import MAX_PLAYERS, SIGN_UP, game_tags
from engine.werewolf.verdict import Verdict


class Joining(NamedTuple):
    seats_left: int
    relays: list[str]
    command: str
    event: str
    """The sign-up as JSON, still to be dated and signed."""


def how_to_join(game: Verdict, relays: list[str], now: float) -> Joining | None:
    """None unless sign-up is open."""
    settings = game.settings
    if game.status != "open" or settings is None:
        return None
    if settings.signup_deadline is not None and now > settings.signup_deadline:
        return None
    words = ["arbiter", "werewolf", "join", game.id, "--host", npub(game.host), "--name", "Ann"]
    words += ["--sk-file", "player.json"]
    for url in relays:
        words += ["--relay", url]
    event = {"kind": SIGN_UP, "tags": game_tags(game.id), "content": jsontext.dumps({"name": "Ann"})}
    seats_left = max(min(settings.max, MAX_PLAYERS) - game.signup_count, 0)
    return Joining(seats_left, relays, shlex.join(words), json.dumps(event))
