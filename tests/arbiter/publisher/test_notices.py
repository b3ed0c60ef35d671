"""Our profile and the leaderboards."""

import asyncio
import json

from arbiter.publisher.notices import APP_DATA
from engine.events import committed_work
from engine.gomoku.protocol import RULING
from engine.profiles import PROFILE
from tests.support.matches import key
from tests.support.refereeing import sent, start_with
from tests.support.world import World, disputed_match, now, old_match, on_skipping_clock, step_clock
from workers import ratings
from workers.store import hidden


@on_skipping_clock
async def test_the_profile_and_leaderboard_wait_for_the_rulings_and_are_not_repeated(store):
    async with World(store, name="Referee", publish_ratings=True) as world:
        await start_with(world, *(disputed_match() for _ in range(3)))
        ratings.catch_up(store, now())
        await world.until(lambda: len(world.relay.published) == 5)
        assert [event.kind for _, event in world.relay.published] == [RULING] * 3 + [APP_DATA, 0]
        assert json.loads(world.relay.of_kind(0)[0].content)["name"] == "Referee"
        first_board = world.relay.of_kind(APP_DATA)[0]
        assert (
            sorted(row["rating"] for row in json.loads(first_board.content)["players"])
            == [1468] * 3 + [1532] * 3
        )

        world.relay.add(*old_match().events)
        await asyncio.sleep(5)
        ratings.catch_up(store, now())
        await world.kill()
        world.start("publisher")
        await asyncio.sleep(70)
        assert len(world.relay.published) == 5
        step_clock(3600)
        await world.until(lambda: len(world.relay.published) == 6, 70)
        assert world.relay.of_kind(APP_DATA)[1].created_at - first_board.created_at >= 3600


@on_skipping_clock
async def test_a_refused_profile_is_logged_and_gets_the_work_demanded(store, caplog):
    async with World(store, relays=2, name="Referee") as world:
        demanding, plain = world.relays
        demanding.work_bits = 12
        world.start("publisher")
        await world.until(lambda: demanding.of_kind(PROFILE), 30)
        await asyncio.sleep(30)
        assert [committed_work(event) for event in sent(demanding, PROFILE)] == [0, 12]
        assert [committed_work(event) for event in sent(plain, PROFILE)] == [0]
        refusals = [(line.notice, line.reason) for line in caplog.records if hasattr(line, "notice")]
        assert refusals == [("profile", "pow: 12 bits needed")]


FIELDS = {"name": "Old", "about": "Mine", "picture": "https://a.example/p.png", "lud16": "me@a.example"}


def published(relay):
    return [event for _, event in relay.published if event.kind == PROFILE]


@on_skipping_clock
async def test_fields_that_only_a_relay_that_is_down_for_a_while_holds_are_kept(store):
    async with World(store, relays=2, name="Referee") as world:
        holder = world.relays[1]
        holder.add(world.key.sign(PROFILE, [], json.dumps(FIELDS), int(now()) + 100))
        await holder.stop()
        world.start("publisher")
        await asyncio.sleep(60)
        assert published(world.relay) == []
        await holder.listen()
        (profile,) = await world.until(lambda: published(world.relay))
        assert json.loads(profile.content) == FIELDS | {"name": "Referee", "bot": True}
        assert profile.created_at > max(
            event.created_at for event in holder.events.values() if event != profile
        )


@on_skipping_clock
async def test_it_is_signed_again_only_for_a_new_key_and_a_dead_relay_does_not_stop_it(store):
    async with World(store, relays=2, name="Referee") as world:
        await world.relays[1].stop()
        world.start()
        await world.until(lambda: published(world.relay))
        for signer in world.key, key("new arbiter"):
            await world.kill("publisher")
            store.hand_over(signer.pubkey)
            world.key = signer
            world.start("publisher")
            await asyncio.sleep(30)
        assert [event.pubkey for event in published(world.relay)] == [key("arbiter").pubkey, world.key.pubkey]


@on_skipping_clock
async def test_a_hidden_key_is_still_ruled_on_and_leaves_the_published_leaderboard_at_once(store):
    def published():
        boards = sorted(world.relay.of_kind(APP_DATA), key=lambda event: event.created_at)
        return [row["pubkey"] for row in json.loads(boards[-1].content)["players"]] if boards else None

    async with World(store, publish_ratings=True) as world:
        match = disputed_match()
        hidden.hide(store, {match.black.pubkey: int(now())})
        world.relay.add(*match.events)
        world.start()
        assert (await world.ruling_on(match))["result"] == "first"
        ratings.catch_up(store, now())
        assert await world.until(published, 60) == [match.white.pubkey]

        hidden.hide(store, {match.white.pubkey: int(now())})

        await world.until(lambda: published() == [], 30)
