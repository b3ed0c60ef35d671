import json

from engine.gomoku.pipeline import match_ref
from engine.profiles import PROFILE
from tests.support.matches import START, Match, key
from tests.support.stores import fill
from workers.store import hidden, search_index

NOW = START + 1000


def named(signer, at=START, **names):
    return signer.sign(PROFILE, [], json.dumps(names), at)


def found(store, text):
    return {entry.pubkey for entry in search_index.names_with(store, text, 99)}


def test_a_player_is_found_by_part_of_either_of_its_latest_names(store):
    match = Match()
    fill(store, [named(match.white, name="Heron")], NOW)
    fill(store, [*match.events, named(match.black, name="Old")], NOW)
    fill(store, [named(match.black, START + 1, name="Zoë", display_name="100% Héron")], NOW)
    fill(store, [named(key("stranger"), name="Heron")], NOW)
    assert found(store, "ero") == {match.black.pubkey, match.white.pubkey}
    assert found(store, "zoe") == found(store, "%") == {match.black.pubkey}
    assert found(store, "old") == found(store, "h_ron") == set()
    hidden.hide(store, {match.white.pubkey: NOW})
    assert found(store, "ero") == {match.black.pubkey}


def test_games_and_keys_are_found_by_their_first_digits(store):
    match = Match(["h8"])
    fill(store, [*match.events, *Match().events], NOW)
    assert search_index.games_showing(store, match.events[-1].id[:9], 9) == [match_ref(match.id)]
    assert search_index.pubkeys_starting(store, match.white.pubkey[:7], 9) == [match.white.pubkey]
