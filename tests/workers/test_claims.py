"""Processes that do not share both a database and a Redis are refused."""

import asyncio

import pytest

from tests.support.cli import arbiter
from tests.support.matches import key
from tests.support.service import Service
from tests.support.waiting import eventually, free_port
from workers import claims
from workers.store import StoreError, hidden, open_store, sqlite_url


def test_a_second_machine_with_its_own_database_is_refused_and_told_the_upgrade_step(store, bus, tmp_path):
    claims.claim_redis(store, bus)
    for command in ["serve", "--port", free_port()], ["worker"], ["export"]:
        result = arbiter(*command, "--redis", bus.url, "--data", tmp_path / "second")
        assert (result.exit_code, "the same --database postgresql://" in result.stderr) == (2, True)
    assert not (tmp_path / "second").exists()


def test_a_command_that_is_given_only_redis_finds_the_file_on_this_machine(bus, tmp_path):
    with open_store(sqlite_url(tmp_path / "elsewhere.db")) as store:
        claims.claim_redis(store, bus)
        assert arbiter("hide", key("rude").pubkey, "--redis", bus.url).exit_code == 0
        assert list(hidden.pubkeys(store)) == [key("rude").pubkey]


def test_a_command_needs_no_redis_even_if_it_is_given_one(store):
    assert arbiter("export", "--database", store.url, "--redis", "unix:///none").exit_code == 0


@pytest.mark.parametrize(("save", "load"), [("backup", "restore"), ("export", "import")])
def test_a_restored_database_takes_over_from_the_one_that_it_replaces(store, bus, tmp_path, save, load):
    claims.claim_redis(store, bus)
    assert arbiter(save, tmp_path / "saved", "--database", store.url).exit_code == 0
    assert arbiter(load, tmp_path / "saved", "--data", tmp_path / "data").exit_code == 0
    with open_store(sqlite_url(tmp_path / "data/arbiter.db")) as restored:
        claims.claim_redis(restored, bus)
    with pytest.raises(StoreError, match="serves another database"):
        claims.claim_redis(store, bus)


async def test_a_service_refuses_a_twin_with_another_redis_and_stands_down_for_an_old_release(
    tmp_path, relay, store, bus
):
    async with Service(
        tmp_path, "--relay", relay.url, "--database", store.url, "--redis", bus.url
    ) as service:
        twin = "serve", "--database", store.url, "--data", tmp_path / "twin", "--port", free_port()
        assert "give both the same --redis" in (await asyncio.to_thread(arbiter, *twin)).stderr

        bus.redis.set("arbiter:lock:publisher", "token")
        await eventually(lambda: "a release before 2.0 is running" in service.log)
        await eventually(lambda: not bus.is_locked("publisher"))
        bus.redis.delete("arbiter:lock:publisher")
        await eventually(lambda: bus.is_locked("publisher"))
