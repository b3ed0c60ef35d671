import pytest

from arbiter.relay.witness import Sighting
from arbiter.watcher.intake import awaited_games
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import DISPUTE, MOVE
from tests.support.matches import BLACK_WINS, START, Match, key
from tests.support.stores import fill


@pytest.mark.parametrize(
    ("junk", "by_a_player", "is_urgent"), [(0, False, True), (200, True, True), (200, False, False)]
)
def test_only_a_player_makes_a_match_urgent_once_it_is_slow_to_judge(store, junk, by_a_player, is_urgent):
    match, stranger = Match(BLACK_WINS), key("stranger")
    for number in range(junk):
        match.sign(stranger, MOVE, str(number))
    fill(store, match.events, START + 1000)
    dispute = match.sign(match.white if by_a_player else stranger, DISPUTE, "")
    awaited = awaited_games(store, [(dispute, Sighting(START + 1000, None))])
    assert awaited == ({match_ref(match.id)} if is_urgent else set())
