from itertools import permutations

from engine.profiles import PROFILE, name_in
from tests.support.matches import key


def test_the_newest_profile_names_a_key_and_of_one_seconds_the_lowest_id():
    names = {
        name: key("player").sign(PROFILE, [], f'{{"name":"{name}"}}', at)
        for name, at in [("old", 1), ("a", 2), ("b", 2), ("c", 2)]
    }
    lowest = min("abc", key=lambda name: names[name].id)
    assert {name_in(order) for order in permutations(names.values())} == {lowest}
