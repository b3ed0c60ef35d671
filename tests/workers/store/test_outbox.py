from concurrent.futures import ThreadPoolExecutor

from tests.support.matches import BLACK_WINS, START, Match, key
from workers.store import Store, outbox
from workers.store.outbox import Delivery, Signed


def ruling(decision):
    event = Match(BLACK_WINS).ruling(key("arbiter"), "first", START)
    return Signed("gomoku/1", decision, START, event, {"ws://a": Delivery()})


def test_of_publishers_that_each_think_themselves_first_the_database_takes_one(store):
    def add(number):
        with Store(store.url) as own:
            return outbox.add(own, ruling(f"decision {number}"), place=0)

    with ThreadPoolExecutor(4) as pool:
        added = list(pool.map(add, range(8)))
    assert [each.decision for each in outbox.signed(store, "gomoku/1")] == [f"decision {added.index(True)}"]
    assert sum(added) == 1


def test_a_correction_may_follow_a_ruling_but_a_decision_is_signed_once(store):
    first, correction = ruling("first"), ruling("second")
    assert outbox.add(store, first, place=0)
    assert not outbox.add(store, ruling("first"), place=1)
    assert outbox.add(store, correction, place=1)
    assert outbox.signed(store, "gomoku/1") == list(outbox.all_signed(store)) == [first, correction]


def test_a_relays_odd_words_are_kept_and_an_answered_ruling_is_not_unsent(store):
    signed = ruling("first")
    outbox.add(store, signed)
    assert outbox.unsent(store) == [signed]
    signed.relays["ws://a"] = Delivery("refused", message="blocked: \0 \ud83d")
    outbox.update(store, signed)
    assert (outbox.signed(store, signed.game), outbox.unsent_count(store)) == ([signed], 0)
