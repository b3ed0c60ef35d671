from arbiter.agents.gomoku.challenges import Challenge
from arbiter.agents.gomoku.places import Guests, Places, Tenant


def admitted(guests, challengers, holders, places, now):
    challenges = [Challenge(f"match {n}", each, False, 0, 0, 0, False) for n, each in enumerate(challengers)]
    matches = [Tenant(f"held {n}", each, now + 1) for n, each in enumerate(holders)]
    return [each.challenger for each in guests.admit(challenges, lambda _: True, matches, places, now)]


def test_keys_take_turns_however_many_invitations_each_has_sent():
    guests, waiting = Guests(), ["a"] * 5 + ["newcomer"] + ["b"] * 5
    turns = [admitted(guests, waiting, [], Places(1, 1), now) for now in range(1, 5)]
    assert turns == [["a"], ["newcomer"], ["b"], ["a"]]


def test_the_regulars_places_are_limited_and_theirs_alone():
    guests, places = Guests(), Places(count=2, for_one_key=2, for_regulars=2)
    for regular in "abc":
        guests.note_regular(regular, 0)
    assert admitted(guests, ["stranger", "b", "c"], ["a", "x", "y", "z"], places, 1) == ["b"]
