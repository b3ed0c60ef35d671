import asyncio
from contextlib import closing

from arbiter.web import lanes
from arbiter.web.site import Limits
from engine import jsontext
from tests.support.matches import Match
from tests.support.waiting import eventually


async def test_posted_bodies_share_a_budget_that_is_given_back(serve):
    body, finish = jsontext.dumps({"events": Match().events}).encode(), asyncio.Event()
    client = await serve(limits=Limits(all_bodies_bytes=len(body)))

    async def unfinished():
        yield body
        await finish.wait()

    async def post(data):
        return (await client.post("/api/v1/verify", data=data)).status

    first = asyncio.ensure_future(post(unfinished()))
    async with asyncio.timeout(20):
        while not client.app[lanes.BODIES]._held_bytes:
            await asyncio.sleep(0.01)
    assert await post(body) == 503
    finish.set()
    assert await first == await post(body) == 200


async def test_eight_uploads_held_one_byte_short_fill_the_budget_until_their_time_is_up(client, serve):
    async def hold_upload():
        reader, writer = await asyncio.open_connection(client.host, client.port)
        head = f"POST /api/v1/verify HTTP/1.1\r\nHost: x\r\nContent-Length: {4 * 2**20}\r\n\r\n"
        writer.write(head.encode() + bytes(4 * 2**20 - 1))
        with closing(writer):
            return int((await reader.readline()).split()[1])

    budget = client.app[lanes.BODIES]
    held = [asyncio.ensure_future(hold_upload()) for _ in range(8)]
    await eventually(lambda: budget._held_bytes == 8 * (4 * 2**20 - 1))
    assert await hold_upload() == 503
    for upload in held:
        upload.cancel()
    await eventually(lambda: budget._held_bytes == 0)
    client = await serve(limits=Limits(body_timeout_s=0.2))
    budget = client.app[lanes.BODIES]
    assert (await hold_upload(), budget._held_bytes) == (408, 0)
