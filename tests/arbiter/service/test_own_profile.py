"""`--name` changes the name in the key's profile, and keeps the rest."""

import asyncio
import json

from engine.profiles import PROFILE
from tests.support.matches import key
from tests.support.world import World, now, on_skipping_clock
from workers.store import own_keys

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
            own_keys.hand_over(store, signer.pubkey)
            world.key = signer
            world.start("publisher")
            await asyncio.sleep(30)
        assert [event.pubkey for event in published(world.relay)] == [key("arbiter").pubkey, world.key.pubkey]
