import asyncio
import json
import os
import re
import shlex
import time
from html import unescape
from subprocess import PIPE

import aiohttp
from mcp import Client, StdioServerParameters
from playwright.async_api import expect

from arbiter.keys import Key
from arbiter.nostr.nip19 import npub, short_npub
from arbiter.relay.pool import RelayPool
from engine.gomoku.protocol import POINTS
from engine.gomoku.seekers import SEEK, WITHDRAWN, seek_tags
from tests.arbiter.web.commons import NOW, play, resigned
from tests.support.engines import FakeEngine
from tests.support.matches import Match, key
from tests.support.service import ARBITER, ROOT, Service
from tests.support.waiting import eventually
from workers.store.ratings import anchors


async def test_it_is_linked_from_every_page_and_lists_who_can_be_played(store, relay, serve, page):
    known, gone, strangers = key("known"), key("gone"), [key(f"stranger {n}") for n in range(30)]
    challenge = Match((), NOW - 60, accepted=False)
    play(store, resigned(known, gone, 0), challenge)
    relay.clock = lambda: NOW
    relay.add(
        known.sign(SEEK, seek_tags(NOW), '{"rating":1600}', NOW - 100),
        gone.sign(SEEK, seek_tags(NOW), WITHDRAWN, NOW),
        *(each.sign(SEEK, seek_tags(NOW), '{"rating":4000}', NOW) for each in strangers),
    )
    site = await serve(relays=[relay.url])

    await page.goto(str(site.make_url("/no-such-page")))
    await page.get_by_role("link", name="Play", exact=True).click()

    rows = page.locator("#opponents li")
    await expect(rows).to_have_count(10)
    await expect(rows.first).to_contain_text(short_npub(known.pubkey))
    await expect(page.locator("#opponents")).not_to_contain_text(short_npub(gone.pubkey))
    await expect(page.locator(f'#challenges a[href="/matches/{challenge.id}"]')).to_be_visible()
    await expect(page.locator("#python pre").last).to_contain_text(f"--relay {relay.url}")
    assert ["p", known.pubkey] in json.loads(await page.locator("#nostr pre").first.inner_text())["tags"]


async def test_a_resident_has_its_name_before_it_has_played(store, read):
    anchors.set_house(store, [anchors.HouseBot(key("pebble").pubkey, "Pebble", 1, 850)])
    assert "Pebble A resident bot of level 1" in await read("/play")


class Newcomer:
    """Someone in an empty folder, who has the `arbiter` command and the text of /play."""

    def __init__(self, service, html, folder):
        self.service, self._html, self.folder = service, html, folder
        environment = os.environ | {"PATH": f"{folder}:{os.environ['PATH']}", "PYTHONPATH": str(ROOT)}
        self.place = {"cwd": folder, "env": environment}
        self.install("arbiter", shlex.join(ARBITER))

    def install(self, name, command):
        (self.folder / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (self.folder / name).chmod(0o700)

    def reads(self, section, tag="pre"):
        text = re.search(rf'<section id="{section}">.*?</section>', self._html, re.S)[0]
        return [unescape(re.sub("<.*?>", "", each)) for each in re.findall(rf"<{tag}.*?</{tag}>", text, re.S)]

    async def runs(self, *commands):
        script = "\n".join(commands).replace("--seek 12", "--seek 1")
        shell = await asyncio.create_subprocess_exec("sh", "-ec", script, stdout=PIPE, **self.place)
        output, _ = await shell.communicate()
        assert shell.returncode == 0
        return output.decode()

    async def is_rated(self, pubkey):
        async def rating():
            record = await self.service.get(f"/api/v1/players/{pubkey}")
            return record and record["ratings"]["gomoku"]

        await eventually(rating, 60, 0.2)


async def test_each_way_to_play_leads_to_a_rated_game(relay, tmp_path):
    arguments = "--relay", relay.url, "--house", "--pace", 0
    async with Service(tmp_path / "service", *arguments, house_niceness=0) as service:
        await eventually(lambda: has_residents(service), 60, 0.2)
        async with aiohttp.ClientSession() as session, session.get(f"{service.url}/play") as response:
            newcomer = Newcomer(service, await response.text(), tmp_path)
        for way in (with_a_function, with_an_engine, with_mcp, with_plain_nostr):
            (tmp_path / "me.json").unlink(missing_ok=True)
            await newcomer.runs(newcomer.reads("install")[-1])
            me = Key.load(tmp_path / "me.json")
            await way(newcomer, me)
            await newcomer.is_rated(me.pubkey)


async def has_residents(service):
    return (await service.get("/api/v1/house"))["items"]


def free_point(moves):
    return next(point for point in POINTS if point not in moves)


async def with_a_function(newcomer, me):
    assert f"{newcomer.service.url}/players/{npub(me.pubkey)}" in await newcomer.runs(
        *newcomer.reads("python")
    )


async def with_an_engine(newcomer, _me):
    newcomer.install("pbrain-mine", FakeEngine(newcomer.folder).command)
    await newcomer.runs(*newcomer.reads("gomocup"))


async def with_mcp(newcomer, _me):
    [registration], [prompt] = newcomer.reads("mcp"), newcomer.reads("mcp", "blockquote")
    challenge, invitee, move = re.match(r"Call (\w+) and invite (\w+). Then call (\w+)", prompt).groups()
    server = StdioServerParameters(**json.loads(registration)["mcpServers"]["arbiter"], **newcomer.place)
    async with Client(server) as tools:
        match = (await tools.call_tool(challenge, {"invite": invitee})).structured_content["match"]
        moves, outcome = [], None
        while outcome is None:
            moves.append(free_point(moves))
            result = await tools.call_tool(move, {"match": match, "point": moves[-1]})
            assert not result.is_error, result.content
            moves.append(result.structured_content["reply"])
            outcome = result.structured_content["outcome"]


async def with_plain_nostr(newcomer, me):
    challenge, inbox, move = newcomer.reads("nostr")
    [url] = newcomer.reads("arbiter", "code")[:1]
    async with RelayPool([url], spacing_s=0) as relay:

        async def publish(event, earliest=0):
            date = max(int(time.time()), earliest)
            await relay.publish_or_raise(me.sign(event["kind"], event["tags"], event["content"], date))

        await publish(json.loads(challenge))
        sent = 0
        while True:
            [item] = json.loads(await newcomer.runs(f"PUBKEY={me.pubkey}", inbox))["items"]
            if item["type"] == "sign-result":
                return
            if item["ply"] > sent:
                event = json.loads(move.replace("MATCH", item["id"]).replace('"1"', f'"{item["ply"]}"'))
                await publish(event | {"content": free_point(item["moves"])}, item["earliest_date"])
                sent = item["ply"]
