"""What a host must remember of a game. It holds the roles and the DM secret key, so it is never shown."""

import msgspec

from arbiter.agents.folder import KeyFolder
from arbiter.agents.state_file import StateFile
from engine.events import Event
from engine.werewolf.messages import Hex32
from engine.werewolf.rules import Table

FORMAT = 1


class HostState(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    game_id: str
    relays: list[str]
    dm_secret: Hex32
    salt: Hex32
    table: Table | None = None
    """From the deal on."""
    signed: list[Event] = []
    """Our announcements and DMs, and our bots' sign-ups, in order. Each is saved before it is sent."""
    delivered: int = 0
    """How many of them a relay has taken."""
    tried_relays: list[str] = []
    """The relays that an undelivered event may have reached. If a file names none, `relays` stands in."""
    kept: list[Event] = []
    """The other events that the game rests on, as relays may drop them."""

    def __repr__(self) -> str:
        return f"<HostState of {self.game_id}>"


_FILE = StateFile(
    "werewolf",
    HostState,
    version_field="format",
    version=FORMAT,
    advice_if_damaged="restore it from a backup",
)


def load(folder: KeyFolder, game_id: str) -> HostState | None:
    return _FILE.load(folder, game_id)


def save(folder: KeyFolder, state: HostState) -> None:
    _FILE.save(folder, state.game_id, state)
