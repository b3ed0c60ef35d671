"""Tournament records, one JSON object a line with `black`, `white` and `moves`, signed as matches."""

import json

from tests.support.matches import START, Match, key


def signed_games(path):
    """Each record with its match."""
    for number, line in enumerate(path.read_text().splitlines()):
        game = json.loads(line)
        players = key(game["black"]), key(game["white"])
        yield game, Match(game["moves"], START - 3000 * (2000 - number), *players, name=number)
