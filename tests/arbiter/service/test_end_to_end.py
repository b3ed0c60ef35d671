"""The main job, as an operator runs it, on its own relay."""

import asyncio
import json
import signal
import stat
import time

from arbiter.relay.pool import RelayPool
from engine.evidence import DAY_S
from engine.gomoku.protocol import RULING
from tests.support.matches import BLACK_WINS, Match, hash_of
from tests.support.service import Service, is_running, run_arbiter
from tests.support.waiting import eventually


async def test_a_dispute_gets_exactly_one_correct_ruling(tmp_path):
    match = Match(BLACK_WINS, start=time.time() - 2 * DAY_S)
    match.result(match.black, "first")
    dispute = match.dispute(at=time.time())

    async with Service(tmp_path, "--public-url", "https://arbiter.example/") as service:
        async with RelayPool([service.relay_url], spacing_s=0) as relays:
            for event in match.events:
                await relays.publish_or_raise(event)
            verdict = await service.match(match.id, status="final")
            await asyncio.sleep(3.5)  # A whole slot, in which a second ruling could go out.
            (ruling,), _ = await relays.read([{"kinds": [RULING], "#g": [match.id]}])

        assert ruling.pubkey == service.pubkey
        assert json.loads(ruling.content) == {
            "result": "first",
            "reason": "five",
            "plies": 9,
            "final_hash": hash_of(BLACK_WINS),
        }
        assert ruling.tags[-1][0] == "nonce"
        assert ruling.tags[:-1] == [
            ["t", "agentcommons-games"],
            ["g", match.id],
            ["e", dispute.id],
            ["p", match.black.pubkey],
            ["p", match.white.pubkey],
            ["alt", "Gomoku ruling: Black wins with five in a row after 9 plies"],
            ["r", f"https://arbiter.example/matches/{match.id}"],
        ]
        assert (verdict["settled_by"], verdict["ruling"]) == ("ruling", ruling.id)

        bundle = await service.get(f"/api/v1/matches/{match.id}/evidence")
        assert set(bundle["seen"]) >= {event.id for event in match.events}
        offline = await run_arbiter("verify", "--json", "-", stdin=json.dumps(bundle).encode())
        assert json.loads(offline.stdout) == await service.get(f"/api/v1/matches/{match.id}")
        fetched = await run_arbiter("verify", "--relay", service.relay_url, "--match", match.id)
        assert "a ruling settled the dispute" in fetched.stdout

        key_file = service.data / "key.json"
        assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
        secret = json.loads(key_file.read_text())["sk_hex"]
        children = service.children()
        assert await service.stop(signal.SIGINT) == 0
        assert len(children) == 8
        assert not any(map(is_running, children.values()))
        (stored,) = (path.read_bytes() for path in service.data.glob("arbiter.db*"))  # No log is left.
        assert ruling.id.encode() in stored
        assert secret not in service.log + stored.decode("latin-1")
        assert "Traceback" not in service.log


async def test_an_early_dispute_is_ruled_on_when_it_falls_due(tmp_path, relay):
    async with Service(tmp_path, "--relay", relay.url, "--dispute-wait", "6") as service:
        now = int(time.time())
        match = Match(BLACK_WINS, start=now - 100)
        match.dispute(at=now)
        relay.add(*match.events)
        (ruling,) = await eventually(lambda: relay.of_kind(RULING))
        assert ruling.created_at >= now + 6
        await service.match(match.id, status="final", ruling=ruling.id)
        assert (await service.get(f"/api/v1/matches/{match.id}/evidence"))["dispute_wait_s"] == 6
