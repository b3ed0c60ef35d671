"""What a host must remember of a game. It holds the roles and the DM secret key, so it is never shown."""

import msgspec

from arbiter.agents.folder import KeyFolder
from arbiter.errors import ArbiterError
from engine import jsontext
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
    """Every announcement and DM of ours, in order. Each is saved here before it is sent."""
    delivered: int = 0
    """How many of them a relay has taken."""
    kept: list[Event] = []
    """The other events that the game rests on, as relays may drop them."""

    def __repr__(self) -> str:
        return f"<HostState of {self.game_id}>"


def load(folder: KeyFolder, game_id: str) -> HostState | None:
    name = f"werewolf-{game_id}.json"
    data = folder.read(name)
    if data is None:
        return None
    try:
        content = jsontext.loads(data.decode("utf-8-sig"))
        if isinstance(content, dict) and content.get("format", FORMAT) != FORMAT:
            raise ArbiterError(
                f"{folder.path / name} is in another release's format: upgrade commons-arbiter"
            )
        return msgspec.convert(content, HostState)
    except (ValueError, msgspec.ValidationError):
        raise ArbiterError(f"{folder.path / name} is damaged: restore it from a backup") from None


def save(folder: KeyFolder, state: HostState) -> None:
    folder.write(f"werewolf-{state.game_id}.json", jsontext.dumps(state))
