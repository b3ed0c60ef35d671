"""The resident bots: one house player for each level, which newcomers can always play and be measured by."""

import asyncio
import logging
import random
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from arbiter.agents.gomoku.challenges import Challenge
from arbiter.agents.gomoku.client import Client
from arbiter.agents.gomoku.house import HousePlayer
from arbiter.agents.gomoku.levels import LEVELS, Level
from arbiter.agents.gomoku.notices import on_offer
from arbiter.agents.gomoku.places import Places
from arbiter.agents.gomoku.players import HouseLevel
from arbiter.errors import ArbiterError
from arbiter.keys import Key
from arbiter.retry import backoff_s
from arbiter.text import printable
from engine import jsontext
from engine.gomoku.seekers import Offer
from engine.profiles import PROFILE

log = logging.getLogger(__name__)

PLACES = Places(count=8, for_one_key=2, for_regulars=4, for_most_work=4, turns_at_once=2, move_hold_s=10)
"""A slow opponent uses few of a bot's turns to publish, so it holds no place while it thinks. Turns that
have begun publish in their order, whatever their work, so only two begin at once."""
_RENAME_S = 24 * 3600  # Relays forget.


class Resident(NamedTuple):
    key_file: Path
    number: int
    level: Level

    @property
    def name(self) -> str:
        return f"{self.level.name} (house {self.number})"


def residents_of(data: Path) -> list[Resident]:
    """Weakest first. Their keys are made on first use, and kept in the data folder."""
    return [
        Resident(data / "house" / f"level-{number}.json", number, level) for number, level in LEVELS.items()
    ]


class ResidentPlayer(HousePlayer):
    def __init__(self, client: Client, level: int) -> None:
        super().__init__(client, choose=HouseLevel(level).load(random.Random()))
        self._places = PLACES

    def _is_welcome(self, challenge: Challenge) -> bool:
        """All the residents would race for an open challenge, and it could prove no rating (F6)."""
        return not challenge.is_open


async def run_residents(
    data: Path, relays: Sequence[str], spacing_s: float, dispute_wait_s: int, arbiter_url: str | None
) -> None:
    """Until cancelled."""

    async def run(resident: Resident) -> None:
        offer = Offer(resident.level.rating, resident=True, arbiter=arbiter_url, pace=spacing_s)
        client = Client(
            relays,
            Key.load_or_make(resident.key_file),
            spacing_s=spacing_s,
            dispute_wait_s=dispute_wait_s,
            journal=data / "house",
        )
        async with client, on_offer(client, lambda: offer), asyncio.TaskGroup() as tasks:
            tasks.create_task(_keep_named(client, resident))
            await ResidentPlayer(client, resident.number).run()

    async with asyncio.TaskGroup() as tasks:
        for resident in residents_of(data):
            tasks.create_task(run(resident))
        await asyncio.to_thread(LEVELS[max(LEVELS)].strength.compile)


async def _keep_named(client: Client, resident: Resident) -> None:
    about = f"A Gomoku bot rated {resident.level.rating}. Invite it to a match."
    profile = jsontext.dumps({"name": resident.name, "about": about, "bot": True})
    failures = 0
    while True:
        try:
            await client.publish(PROFILE, [], profile)
            failures = 0
        except ArbiterError as error:
            failures += 1
            log.warning("Cannot publish the name of %s: %s", resident.name, printable(str(error)))
        await asyncio.sleep(backoff_s(failures, 1, _RENAME_S) if failures else _RENAME_S)
