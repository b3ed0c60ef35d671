"""A game's state as a JSON file in a key's folder, with the version of its format.

A file that cannot be read is an error and is left as it is. Starting afresh instead could sign a
rival to an event that it holds.
"""

from dataclasses import dataclass
from typing import Generic, TypeVar

import msgspec

from arbiter.agents.folder import KeyFolder
from arbiter.errors import ArbiterError
from engine import jsontext

State = TypeVar("State", bound=msgspec.Struct)


@dataclass(frozen=True)
class StateFile(Generic[State]):
    """One game type's kind of file."""

    game_type: str
    shape: type[State]
    version_field: str
    version: int
    advice_if_damaged: str

    def load(self, folder: KeyFolder, game_id: str) -> State | None:
        data = folder.read(self._name(game_id))
        if data is None:
            return None
        path = folder.path / self._name(game_id)
        try:
            content = jsontext.loads(data.decode("utf-8-sig"))
            # The version comes first, as a later format may have another shape and is not damaged.
            version = content.get(self.version_field) if isinstance(content, dict) else None
            if type(version) is int and version != self.version:
                raise ArbiterError(f"{path} has format {version}: upgrade commons-arbiter")
            return msgspec.convert(content, self.shape)
        except (ValueError, msgspec.ValidationError):
            raise ArbiterError(f"{path} is damaged: {self.advice_if_damaged}") from None

    def save(self, folder: KeyFolder, game_id: str, state: State) -> None:
        folder.write(self._name(game_id), jsontext.dumps(state))

    def remove(self, folder: KeyFolder, game_id: str) -> None:
        folder.remove(self._name(game_id), f"{game_id}.lock")

    def _name(self, game_id: str) -> str:
        return f"{self.game_type}-{game_id}.json"
