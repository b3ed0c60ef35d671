"""Two quick games for `arbiter demo`: an honest one, and one whose host cheats."""

import asyncio
import secrets
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from arbiter.agents.werewolf.host import Host
from arbiter.agents.werewolf.moderator import Moderator
from arbiter.agents.werewolf.playing import play_bots
from arbiter.keys import Key
from engine.werewolf.messages import End, Message, Open, RoleNotice, SeerResult

_PLAYERS = 6
_PHASE_S = 6
_SIGN_UP_S = 600
_SPACING_S = 0.05


class _Liar(Moderator):
    """Tells the seer the opposite of the truth, and gives the game to the side that lost."""

    def _tell(self, player: str, message: RoleNotice | SeerResult, now: int) -> None:
        if isinstance(message, SeerResult):
            message = replace(message, result="not-wolf" if message.result == "wolf" else "wolf")
        super()._tell(player, message, now)

    def _announce(self, message: Message, now: int, work_bits: int = 0) -> None:
        if isinstance(message, End):
            message = End(winner="village" if message.winner == "wolves" else "wolves")
        super()._announce(message, now, work_bits)


class _CheatingHost(Host):
    _moderator_type = _Liar


async def play_demo_games(relay_url: str, phase_s: int = _PHASE_S) -> None:
    """Play both games to their reveal, side by side."""
    with tempfile.TemporaryDirectory() as home:
        async with asyncio.TaskGroup() as tasks:
            for host_type, name in ((Host, "full-moon"), (_CheatingHost, "crooked-host")):
                signer, game_id = Key.generate(), f"{name}-{secrets.token_hex(2)}"
                host = host_type(signer, game_id, [relay_url], _SPACING_S, Path(home))
                deadline = int(time.time()) + _SIGN_UP_S
                await host.open(Open(max=_PLAYERS, signup_deadline=deadline, phase_secs=phase_s), mine=True)
                tasks.create_task(host.run(interval_s=phase_s))
                tasks.create_task(
                    play_bots(game_id, [None] * _PLAYERS, [relay_url], signer.pubkey, _SPACING_S)
                )
