import re

from prometheus_client.parser import text_string_to_metric_families

from engine.nip04 import DM
from tests.arbiter.web.commons import NOW
from tests.support.matches import Match
from tests.support.parts import show_every_part_running
from tests.support.service import ROOT
from tests.support.stores import append, unsigned
from workers.store import coverage, room


async def test_it_is_ready_once_the_relays_that_answer_are_read_and_stays_so_when_they_drop(store, bus, get):
    coverage.watch(store, ["ws://relay", "ws://dead"])
    detail = (await get("/readyz", 503))["detail"]
    assert "ws://relay is down" in detail and "no worker is running" in detail
    coverage.save(store, "ws://relay", coverage.RelayState(NOW - 9, NOW, NOW, caught_up_at=NOW - 5))
    show_every_part_running(store, bus)
    assert await get("/readyz") == {"ok": True}
    coverage.save(store, "ws://relay", coverage.RelayState())
    assert await get("/readyz") == {"ok": True}
    assert (await get("/api/v1/status"))["level"] == "failing"


async def test_every_metric_in_the_alert_rules_is_served(store, client):
    coverage.watch(store, ["ws://relay"])
    families = text_string_to_metric_families(await (await client.get("/metrics")).text())
    used = set(re.findall(r"arbiter_\w+", (ROOT / "ops/deploy/alerts.yml").read_text()))
    assert "arbiter_oldest_due_ruling_age_seconds" in used <= {family.name for family in families}


async def test_metrics(store, world, serve):
    room.set_max_bytes(store, 2**24)
    coverage.watch(store, ["ws://relay"])
    coverage.save(store, "ws://relay", coverage.RelayState(NOW, NOW + 90, NOW, caught_up_at=NOW + 60))
    text = await (await (await serve(lambda: NOW + 90)).get("/metrics")).text()

    found = {
        " ".join([sample.name.removeprefix("arbiter_"), *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }

    assert found.pop("events") > found.pop("games") == 20
    zeros = ["rulings_unsent", "queue_jobs", "games_waiting", "games_set_aside", "workers", "races lost"]
    zeros += [
        *("rulings_withheld", "store_refuses_writes", "relay_refusing ws://relay"),
        *("relay_left_out ws://relay", "detectors_differ", "store_filling_up", "store_full"),
        *(f"role_running {role}" for role in ("watcher", "sweep", "publisher")),
    ]
    assert 0 <= room.usage(store).used_bytes - found.pop("store_used_bytes") < 256 * 1024
    assert found == dict.fromkeys(zeros, 0) | {
        "store_max_bytes": 2**24,
        "oldest_due_ruling_age_seconds": 90,
        "rulings_due": 1,
        "races won": 1,
        "relay_up ws://relay": 1,
        "relay_has_gap ws://relay": 1,
        "relay_coverage_age_seconds ws://relay": 30,
    }


async def test_the_stores_size_follows_public_events_and_any_flood(store, get):
    async def shortfall():
        return room.usage(store).used_bytes - (await get("/api/v1/status"))["store"]["used_bytes"]

    def add_dms(count):
        append(
            store, [unsigned("a" * 64, DM, [["p", "b" * 64]], "x" * 50_000, NOW) for _ in range(count)], NOW
        )

    add_dms(10)
    assert 0 <= await shortfall() < 256 * 1024
    add_dms(10)
    assert await shortfall() > 256 * 1024
    append(store, Match(()).events, NOW)
    assert 0 <= await shortfall() < 256 * 1024
    add_dms(100)
    assert 0 <= await shortfall() < 256 * 1024
