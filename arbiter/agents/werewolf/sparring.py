"""One game of an author's agent against bots, on a relay of its own. Nothing of it is kept."""

import tempfile
import time
from pathlib import Path

from arbiter.agents.werewolf.host import Host
from arbiter.agents.werewolf.player import player_in
from arbiter.agents.werewolf.playing import Agent, play_on, together
from arbiter.keys import Key
from arbiter.relay.local import local_relay
from engine.evidence import DAY_S, Evidence
from engine.werewolf.judge import judge
from engine.werewolf.messages import Open
from engine.werewolf.verdict import Verdict

_GAME_ID = "sparring"


async def spar(agent: Agent, name: str, players: int, phase_s: int) -> tuple[Verdict, str]:
    """The verdict, and the agent's key."""
    host_signer, signer = Key.generate(), Key.generate()
    settings = Open(
        max=players,
        signup_deadline=int(time.time()) + DAY_S,
        phase_secs=phase_s,
        discussion_secs=phase_s * 3 // 4,
        host_bots=True,
    )
    with tempfile.TemporaryDirectory() as home:
        async with local_relay(0) as url:
            host = Host(host_signer, _GAME_ID, [url], 0, Path(home))
            await host.open(settings)
            async with player_in(_GAME_ID, signer, [url], host_signer.pubkey, 0, Path(home)) as player:
                await player.join(name)
                await host.start()
                events, _ = await together([host.run(phase_s), play_on(player, agent)])
    verdict = judge(host_signer.pubkey, _GAME_ID, Evidence(events, int(time.time())))
    assert verdict, "the record holds the `open`"
    return verdict, signer.pubkey
