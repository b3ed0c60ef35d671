"""What losers and strangers publish about a match. None of it changes the right outcome."""

from engine.gomoku.protocol import ACCEPT, CHALLENGE, MOVE, RESULT
from tests.support.matches import key

DENSE = 10


def _junk(match, signer, date, content="junk", tags=(), kind=MOVE):
    return signer.sign(kind, [*tags, ["g", match.id], ["ply", "2"]], content, date)


def strangers_flood(match):
    return [_junk(match, key(number), match.time, kind=RESULT) for number in range(25)]


def players_flood(match):
    """On an occupied point, and dated before the real ply 2 and after it."""
    start = match.challenge.created_at
    return [_junk(match, match.white, start + 20 + number, match.moves[0]) for number in range(25)]


def padding(match):
    return [_junk(match, signer, match.time, "x" * 9000) for signer in (match.white, key("stranger"))]


def many_tags(match):
    tags = [["g", f"{number:064x}"] for number in range(100)]
    return [_junk(match, key("stranger"), match.time - number, tags=tags) for number in range(2)]


def rival_acceptances(match):
    real = match.acceptance
    return [key(number).sign(ACCEPT, real.tags, "", real.created_at + 1 + number) for number in range(8)]


def dense_second(match):
    """It fills a small page, so it needs a relay with larger ones."""
    return [_junk(match, match.white, match.time - 1, f"junk {number}") for number in range(DENSE)]


CHEATS = [strangers_flood, players_flood, padding, many_tags, rival_acceptances]


def rewrite(match):
    """The loser's last move again, a second earlier and on the winning point. On dates alone, it counts."""
    ply = len(match.moves) - 1
    loser = match.black if ply % 2 else match.white
    return loser.sign(MOVE, [["g", match.id], ["ply", str(ply)]], match.moves[-1], match.time - 11)


def untaken_challenges(date):
    content = '{"game":"gomoku","padding":"' + "x" * 40_000 + '"}'
    return [key(number).sign(CHALLENGE, [], content, int(date)) for number in range(25)]
