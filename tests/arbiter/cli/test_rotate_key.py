"""`arbiter rotate-key`: what the old key signed stays ours, and the old key itself becomes a stranger."""

import asyncio
import time

import pytest

from arbiter.keys import Key
from engine.evidence import DAY_S
from engine.gomoku.pipeline import match_ref
from engine.gomoku.protocol import RULING
from tests.support.cli import arbiter
from tests.support.matches import BLACK_WINS, Match, key
from tests.support.service import Service
from tests.support.stores import fill
from tests.support.waiting import eventually
from tests.support.world import World, disputed_match, now, on_skipping_clock
from workers.store import archive, open_store, outbox, races, room, sqlite_url
from workers.store.outbox import Signed

OLD, NEW = key("arbiter"), key("new arbiter")


@pytest.fixture
def rotate(store, tmp_path):
    NEW.save(tmp_path / "new.json")

    def run(name="new.json"):
        result = arbiter("rotate-key", "--database", store.url, "--sk-file", tmp_path / name)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    return run


def disputed():
    match = Match(BLACK_WINS, start=time.time() - 2 * DAY_S)
    match.dispute(at=time.time() - 60)
    return match


def old_keys_ruling(match, padding=""):
    tags = [["g", match.id], ["padding", padding]]
    return OLD.sign(RULING, tags, match.content("first"), int(time.time()))


@pytest.fixture
def ruled(store):
    """A match that our old key has settled, and its ruling."""
    match = disputed()
    ruling = old_keys_ruling(match, "x" * 5000)
    store.claim_for(OLD.pubkey)
    outbox.add(store, Signed(match_ref(match.id), "decision", 1, ruling, {}))
    fill(store, [*match.events, ruling], time.time())
    assert races.won_and_lost(store) == (1, 0)
    return match, ruling


@on_skipping_clock
async def test_a_ruling_that_was_not_out_goes_out_as_it_was_signed(store, rotate):
    async with World(store) as world:
        await world.start_and_catch_up()
        world.relay.refuse = lambda _: "error: try again"
        first = disputed_match()
        world.relay.add(*first.events)
        await world.until(world.rulings)
        await world.kill("publisher")
        rotate()
        world.key, world.relay.refuse = NEW, lambda _: None
        world.start("publisher")
        second = disputed_match()
        world.relay.add(*second.events)
        for match, signer in (first, OLD), (second, NEW):
            await world.ruling_on(match)
            assert [ruling.pubkey for ruling in world.rulings(match)] == [signer.pubkey]
        assert races.won_and_lost(store) == (2, 0)


def test_old_rulings_stay_ours_through_a_rebuild_an_export_and_an_older_backup(
    store, ruled, rotate, tmp_path
):
    older = arbiter("export", "--database", store.url).stdout
    rotate()
    assert arbiter("rebuild", "--database", store.url).exit_code == 0
    assert races.won_and_lost(store) == (1, 0)
    newer = arbiter("export", "--database", store.url).stdout
    with open_store(sqlite_url(tmp_path / "new.db")) as new:
        for export in newer, older:
            result = arbiter("import", "--database", new.url, "-", stdin=export)
            assert (result.exit_code, "not this arbiter's" in result.stdout) == (0, False)
            assert (new.meta("pubkey"), new.former_pubkeys()) == (NEW.pubkey, [OLD.pubkey])
            assert [signed.event for signed in outbox.all_signed(new)] == [ruled[1]]
            assert races.won_and_lost(new) == (1, 0)


def test_the_old_keys_real_ruling_is_never_shed_but_a_thiefs_padding_is(store, ruled, rotate):
    match, ruling = ruled
    rotate()
    flood = [old_keys_ruling(match, f"{n:02000}") for n in range(30)]
    fill(store, flood, time.time())
    room.set_max_bytes(store, 1)
    room.shed(store, time.time)
    assert [event for event in [ruling, *flood] if archive.get(store, event.id) == event] == [ruling]


def test_a_leaked_old_key_is_a_stranger(store, ruled, rotate):
    rotate()
    other = disputed()
    ruling = old_keys_ruling(other)
    fill(store, [*other.events, ruling], time.time(), seen={ruling.id: ruling.created_at})
    assert races.won_and_lost(store) == (1, 1)


@on_skipping_clock
async def test_a_crowded_match_is_read_for_the_old_keys_ruling_which_cannot_hold_it_up(store, rotate):
    async with World(store) as world:
        rotate()
        world.key = NEW
        settled, open_ = disputed_match(), disputed_match()
        ruling = OLD.sign(RULING, [["g", settled.id]], settled.content("first"), int(now()))
        world.relay.page_size = 20
        for match, signer in (settled, key("stranger")), (open_, OLD):
            world.relay.add(*match.events)
            world.relay.add(*(signer.sign(RULING, [["g", match.id]], str(n), int(now())) for n in range(200)))
        world.relay.add(ruling)  # Last, so that a full page of that second leaves it out.
        world.start()
        await world.ruling_on(open_)
        await world.until(lambda: world.verdict(settled).get("ruling") == ruling.id)
        assert world.rulings(settled) == []


def test_rotating_makes_a_missing_key_and_can_be_repeated_or_undone(store, rotate, tmp_path):
    refused = arbiter("rotate-key", "--database", store.url, "--sk-file", tmp_path / "made.json")
    assert (refused.exit_code, (tmp_path / "made.json").exists()) == (2, False)
    store.claim_for(NEW.pubkey)
    assert "Nothing was changed" in rotate()
    assert "Made a new key" in rotate("made.json")
    made = Key.load(tmp_path / "made.json").pubkey
    assert (store.meta("pubkey"), store.former_pubkeys()) == (made, [NEW.pubkey])
    rotate()
    assert (store.meta("pubkey"), store.former_pubkeys()) == (NEW.pubkey, [made])


async def test_a_running_publisher_stops_signing_and_carries_on_with_the_new_key(tmp_path, relay):
    NEW.save(tmp_path / "new.json")
    async with Service(tmp_path, "--relay", relay.url, spacing_s=0.1) as service:
        await asyncio.to_thread(
            arbiter, "rotate-key", "--data", service.data, "--sk-file", tmp_path / "new.json"
        )
        match = disputed()
        relay.add(*match.events)
        await eventually(lambda: "signing nothing more" in service.log)
        assert not (await service.get("/api/v1/status"))["roles"]["publisher"]
        (tmp_path / "new.json").replace(service.data / "key.json")
        await service.match(match.id, status="final")
        assert {event.pubkey for _, event in relay.published} == {NEW.pubkey}
        assert "Traceback" not in service.log


def test_a_key_that_is_in_its_place_need_not_be_moved(store, rotate, tmp_path):
    store.claim_for(OLD.pubkey)
    assert "move" in rotate()
    in_place = "--data", tmp_path, "--sk-file", tmp_path / "key.json"
    said = arbiter("rotate-key", "--database", store.url, *in_place).stdout
    assert "now belongs" in said and "move" not in said
