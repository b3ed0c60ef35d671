"""The official TypeScript MCP client plays both games through `arbiter mcp`."""

import asyncio
import json
import time
from pathlib import Path

from arbiter.agents.werewolf.playing import play_bots
from engine.evidence import Evidence
from engine.gomoku.judge import judge
from engine.werewolf.protocol import SIGN_UP, SPEECH, VOTE
from tests.support.matches import key
from tests.support.service import ARBITER, ROOT
from tests.support.tables import host_on, settings, verdict_on

PLAYERS = Path(__file__).with_name("mcp_players.mjs")


async def test_a_match_is_played_to_its_signed_result_and_a_werewolf_game_to_its_end(relay, tmp_path):
    signers = [key("black"), key("white")]
    key_files = [tmp_path / "black.json", tmp_path / "white.json"]
    for signer, path in zip(signers, key_files, strict=True):
        signer.save(path)
    await host_on(relay.url).open(settings(phase_secs=4))
    command = ["node", PLAYERS, *key_files, *ARBITER, "mcp", "--relay", relay.url, "--pace", "0"]
    node = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE, cwd=ROOT)
    try:
        async with asyncio.TaskGroup() as others:
            others.create_task(host_on().run(60))
            others.create_task(play_bots("moon", [None] * 3, [relay.url], None, 0))
            output, _ = await node.communicate()
            assert node.returncode == 0
    finally:
        if node.returncode is None:
            node.kill()

    told, events = json.loads(output), list(relay.events.values())
    match = judge(told["gomoku"]["id"], Evidence(events, int(time.time())))
    assert (match.status, match.settled_by, match.outcome.result) == ("final", "agreement", "first")
    assert (told["gomoku"]["status"], told["gomoku"]["moves"]) == ("final", match.moves)

    game, pubkeys = verdict_on(relay), [signer.pubkey for signer in signers]
    assert game.ok
    assert [(view["role"], view["winner"]) for view in told["werewolf"]] == [
        (game.roles[pubkey], game.winner) for pubkey in pubkeys
    ]
    assert any(vote.player in pubkeys for period in game.timeline for vote in period.votes)
    kinds = {event.kind for event in events if event.pubkey in pubkeys}
    assert kinds - {4} == {4420, 4421, 4422, 4424, SIGN_UP, SPEECH, VOTE}
