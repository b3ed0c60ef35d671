import asyncio
import hashlib
import math
import os
import pickle
import subprocess
import sys

from arbiter import mining
from arbiter.keys import nonce_search
from arbiter.publisher import miner
from engine.events import committed_work, serialise
from tests.support.matches import START, key
from tests.support.waiting import eventually

KEY = key("miner")
TAGS = [["alt", 'a "nonce" \ud83d']]


def search_for(bits, content="content"):
    return nonce_search(KEY.pubkey, 1, TAGS, content, START, bits)


def test_the_search_finds_the_lowest_id_of_all_that_it_tried():
    def event_id(nonce):
        return hashlib.sha256(serialise(KEY.pubkey, START, 1, [*TAGS, search.tag(nonce)], "content")).digest()

    search = search_for(1)
    assert search.run(3000) == min(range(1000, 4000), key=event_id)


def test_a_quick_search_beats_three_honest_rivals_98_times_in_100():
    def wins(content):
        ours = KEY.sign(
            1, [*TAGS, miner.quick_nonce_tag(search_for(miner.LEAST_BITS, content))], content, START
        )
        return all(ours.id < key(rival).sign(1, [], content, START).id for rival in "abc")

    assert sum(wins(str(race)) for race in range(100)) >= 98


async def test_a_helper_process_mines_the_same_nonce_as_we_would():
    search = search_for(14)
    tag = await miner.nonce_tag(search)
    assert tag == search.tag(search.run())
    assert committed_work(KEY.sign(1, [*TAGS, tag], "content", START)) == 14


async def test_a_sprint_gives_its_best_when_time_is_up_and_tries_new_nonces_each_round():
    search = search_for(1)
    found = [await miner.sprint(search, mining.id_bound(200), 0, round_number) for round_number in (0, 1)]
    assert found[0].nonce != found[1].nonce
    assert [KEY.sign(1, [*TAGS, search.tag(each.nonce)], "content", START).id for each in found] == [
        each.id for each in found
    ]


async def test_a_sprint_ends_as_soon_as_it_has_what_it_needs():
    bound = mining.id_bound(14)
    assert (await miner.sprint(search_for(1), bound, 3600, 0)).id < bound


async def test_a_helper_ends_when_its_search_is_cancelled():
    def helpers():
        listing = subprocess.run(["ps", "-Aww", "-o", "args="], capture_output=True, text=True, check=True)
        return f"{mining.__file__} {os.getpid()}" in listing.stdout

    search = asyncio.create_task(miner.nonce_tag(search_for(200)))
    await eventually(helpers)
    search.cancel()
    await eventually(lambda: not helpers())


def test_a_helper_ends_when_its_parent_is_gone():
    command = [sys.executable, "-I", "-S", mining.__file__, str(os.getppid())]
    order = pickle.dumps((tuple(search_for(200)), 0, mining.id_bound(200), math.inf, 0))
    ended = subprocess.run(command, input=order, capture_output=True, timeout=30, check=True)
    assert ended.stdout == b""
