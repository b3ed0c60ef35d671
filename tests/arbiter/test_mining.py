import asyncio
import hashlib
import os
import pickle
import subprocess
import sys

import pytest

from arbiter import mining
from arbiter.keys import nonce_search
from arbiter.publisher import miner
from engine.events import committed_work, serialise
from tests.support.matches import START, key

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


async def test_a_helper_ends_when_its_search_is_cancelled(monkeypatch):
    helpers, start = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *what, **how: helpers.append(start(*what, **how)) or helpers[0]
    )
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(miner.nonce_tag(search_for(200)), 0.05)
    assert helpers[0].wait(10) < 0


def test_a_helper_ends_when_its_parent_is_gone():
    command = [sys.executable, "-I", "-S", mining.__file__, str(os.getppid())]
    ended = subprocess.run(
        command, input=pickle.dumps(tuple(search_for(200))), capture_output=True, timeout=30, check=True
    )
    assert ended.stdout == b""
