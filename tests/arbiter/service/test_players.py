"""What the running service does about players: it reads their profiles, and leaves hidden ones unranked."""

import asyncio
import json

from arbiter.publisher.notices import APP_DATA
from engine.evidence import DAY_S
from engine.profiles import PROFILE, name_in, profile_topic
from tests.support.matches import BLACK_WINS, Match
from tests.support.world import World, disputed_match, now, on_skipping_clock
from workers import backup
from workers.store import archive, coverage, hidden


@on_skipping_clock
async def test_a_first_profile_is_picked_up_a_minute_after_the_keys_last_game(store):
    async with World(store, round_s=20) as world:
        await world.start_and_catch_up()
        match = Match(BLACK_WINS, now() - 200)
        for player in (match.black, match.white):
            match.result(player, "first")
        world.relay.add(*match.events)
        await world.until(lambda: world.verdict(match).get("status") == "final")
        await asyncio.sleep(60)

        world.relay.add(match.black.sign(PROFILE, [], '{"name":"Late"}', int(now())))

        await world.until(lambda: name_in(archive.in_topics(store, [profile_topic(match.black.pubkey)])), 30)
        assert profile_topic(match.white.pubkey) in coverage.active_topics(store, now() + 2 * DAY_S)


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
        backup.rate_waiting(store, now)
        assert await world.until(published, 60) == [match.white.pubkey]

        hidden.hide(store, {match.white.pubkey: int(now())})

        await world.until(lambda: published() == [], 30)
