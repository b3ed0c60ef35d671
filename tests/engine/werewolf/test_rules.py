from collections import Counter

import pytest

from engine import nip04
from engine.werewolf import rules
from engine.werewolf.protocol import Phase
from engine.werewolf.rules import OUR_READING, Table, WerewolfReading
from tests.support.matches import key

ROLES = {"a": "wolf", "b": "wolf", "c": "seer", "d": "doctor", "e": "villager", "f": "villager"}
TABLE = Table(ROLES, list(ROLES))
NIGHT, DAY = Phase(True, 1), Phase(False, 1)


def test_the_decks():
    decks = [Counter(rules.deck(size)) for size in range(5, 10)]
    assert [tuple(deck[role] for role in ("wolf", "seer", "doctor", "villager")) for deck in decks] == [
        (1, 1, 0, 3),
        (1, 1, 1, 3),
        (1, 1, 1, 4),
        (2, 1, 1, 4),
        (2, 1, 1, 5),
    ]


@pytest.mark.parametrize(
    ("phase", "targets", "reading", "victim"),
    [
        (NIGHT, {"a": "f", "b": "e"}, OUR_READING, "e"),
        (NIGHT, {"a": "f", "b": "e", "d": "e"}, OUR_READING, None),
        (NIGHT, {"c": "e", "d": "f"}, OUR_READING, None),
        (DAY, {"a": "f", "b": "e"}, OUR_READING, None),
        (DAY, {"a": "f", "b": "e"}, WerewolfReading(tie_eliminates_first=True), "e"),
        (DAY, {"a": "f", "b": "abstain"}, OUR_READING, "f"),
        (DAY, {"a": "f", "b": "abstain"}, WerewolfReading(abstentions_can_spare=True), None),
    ],
)
def test_who_dies(phase, targets, reading, victim):
    assert rules.close(TABLE, phase, targets, 2, reading).victim == victim


def test_strikes_add_up_and_remove_after_the_death():
    night = rules.close(TABLE, NIGHT, {"c": "a"}, 2, OUR_READING)
    assert (night.removed, night.table.strikes) == ([], {"a": 1, "b": 1, "d": 1})
    day = rules.close(night.table, DAY, {"c": "a", "d": "a"}, 2, OUR_READING)
    assert (day.victim, day.removed, day.table.winner) == ("a", ["b"], "village")


def test_what_is_illegal():
    table = Table(ROLES, list("abcde"))
    assert table.allows(NIGHT, "d", "protect", "d") and table.allows(DAY, "a", None, "abstain")
    for player, action, target in [
        ["a", "kill", "b"],
        ["a", "kill", "f"],
        ["c", "kill", "a"],
        ["e", "see", "a"],
    ]:
        assert not table.allows(NIGHT, player, action, target)
    assert not table.allows(NIGHT, "e", None, "a") and not table.allows(DAY, "f", None, "a")


def test_a_dm_opens_only_with_its_own_key_and_garbage_opens_with_none():
    shared = nip04.conversation_key(key(1).secret, key(2).pubkey)
    content = nip04.encrypt(nip04.conversation_key(key(2).secret, key(1).pubkey), "howl 🐺" * 9, bytes(16))
    assert nip04.decrypt(shared, content) == "howl 🐺" * 9
    assert not any(nip04.decrypt(n.to_bytes(32), content) for n in range(2000))
    for garbage in ("", "?iv=", "\ud83d?iv=é", content[4:], content[:-4], content[content.index("?") :]):
        assert nip04.decrypt(shared, garbage) is None
