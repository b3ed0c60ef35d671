"""Judging a file that someone posts. Nothing of it is kept."""

from functools import partial
from itertools import islice
from typing import Annotated, Any

from msgspec import Meta, Struct

from arbiter.files import Contents
from arbiter.web.context import RequestContext
from arbiter.web.lanes import Events
from arbiter.web.routes import Routes
from arbiter.web.site import HttpError
from engine import games
from engine.jsontext import means
from workers.store import hidden, search_index

MAX_GAMES = 100
# msgspec cannot describe a union of untagged structs.
_EITHER_VERDICT = {
    "oneOf": [{"$ref": f"#/components/schemas/{game}Verdict"} for game in ("Gomoku", "Werewolf")]
}

routes = Routes("posted")


class Judged(Struct):
    """A verdict for each game found, and the number of forged or malformed events that were skipped."""

    items: Annotated[
        list[Annotated[Any, Meta(extra_json_schema=_EITHER_VERDICT)]],
        means("The verdicts, one for each game."),
    ]
    skipped: Annotated[int, means("How many events were forged or malformed.")]


@routes.post("/api/v1/verify", body=Events, exact=True)
def verify_file(context: RequestContext) -> Judged:
    """Judge a file as `arbiter verify` would, and store nothing.

    The body is a bundle, or any other file that the command reads, of at most 4 MiB and 100 games.
    """
    contents = Contents()
    contents.read("the body", context.body_text)
    contents.verify()
    now = int(context.clock())
    every = (pair for batch in contents.batches for pair in batch.evidence_by_game(None, now))
    cases = list(islice(every, MAX_GAMES + 1))
    if len(cases) > MAX_GAMES:
        raise HttpError(413, f"the body holds over {MAX_GAMES} games: use `arbiter verify`")
    found, hidden_pubkeys = [], hidden.pubkeys(context.store)
    names_of = partial(search_index.profile_names, context.store)
    for game_ref, evidence in cases:
        game, game_id = games.split_ref(game_ref)
        verdict = game.verdict(game_id, evidence)
        if verdict:
            found.append(game.without_words_of(verdict, hidden_pubkeys, names_of))
    if not found:
        raise HttpError(422, f"the body holds no game. {contents.skipped_note() or ''}".strip())
    return Judged(found, contents.skipped.total())
