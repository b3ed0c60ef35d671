import asyncio

from arbiter.agents.gomoku.challenges import Challenge
from arbiter.agents.gomoku.places import Guests, Places, Tenant, Turns


def admitted(guests, challengers, holders, places, now):
    """Each `+` in a key's name is a bit of work."""
    challenges = [
        Challenge(f"match {n}", each, False, 0, 0, 0, False, each.count("+"))
        for n, each in enumerate(challengers)
    ]
    matches = [Tenant(f"held {n}", each, now + 1, each.count("+")) for n, each in enumerate(holders)]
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


def test_more_work_gets_a_further_place_but_only_among_the_few_with_the_most():
    places, holders = Places(count=2, for_one_key=2, for_most_work=2), ["x", "y+", "z+++"]
    assert admitted(Guests(), ["a", "b+", "c++", "d++"], holders, places, 1) == ["c++"]


def test_a_key_with_much_work_still_waits_behind_one_that_has_had_no_place():
    guests = Guests()
    turns = [admitted(guests, ["plain", "rich++"], [], Places(1, 1), now) for now in (1, 2)]
    assert turns == [["rich++"], ["plain"]]


async def test_turns_go_to_the_most_work_and_the_longest_wait_alternately_and_outlast_a_cancellation():
    turns, served = Turns(1), []

    async def play(bits):
        async with turns.taken_by(Tenant("", None, 0, bits)):
            served.append(bits)

    async with turns.taken_by(Tenant("", None, 0)):
        tasks = [asyncio.create_task(play(bits)) for bits in range(6)]
        await asyncio.sleep(0)
    tasks[0].cancel()  # It has been called, and has not begun.
    await asyncio.wait(tasks)
    assert served == [5, 1, 4, 2, 3]
