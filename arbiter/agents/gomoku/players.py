"""The three ways to name a player on the command line, and the `choose` that each gives."""

import random
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arbiter.agents.authors import load_file
from arbiter.agents.gomoku.choosing import Choose, NoMove
from arbiter.agents.gomoku.levels import LEVELS
from arbiter.errors import ArbiterError

FORMS = f"house:LEVEL (1 to {len(LEVELS)}), FILE.py:FUNCTION or engine:COMMAND"
_CALLERS = ("arbiter", "asyncio")
_MAX_FRAMES = 50


@dataclass(frozen=True)
class HouseLevel:
    level: int

    def __str__(self) -> str:
        return f"house:{self.level}"

    def load(self, chance: random.Random) -> Choose:
        strength = LEVELS[self.level].strength
        return lambda match: strength.move(match.moves, chance)


@dataclass(frozen=True)
class FileFunction:
    path: Path
    name: str

    def __str__(self) -> str:
        return f"{self.path}:{self.name}"

    def load(self, _: random.Random) -> Choose:
        try:
            choose: Choose | None = load_file(self.path).get(self.name)
        except ArbiterError as error:
            raise NoMove(str(error), trace=authors_trace(error.__cause__ or error)) from None
        if not callable(choose):
            raise NoMove(f"{self.path} has no function named {self.name!r}")
        return choose


@dataclass(frozen=True)
class EngineCommand:
    command: str

    def __str__(self) -> str:
        return f"engine:{self.command}"


Player = HouseLevel | FileFunction | EngineCommand


def parse_player(text: str) -> Player:
    form, _, rest = text.partition(":")
    if form.lower() == "engine":
        return EngineCommand(rest)
    if form.lower() == "house":
        if rest not in map(str, LEVELS):
            raise ArbiterError(f"there is no house level {rest!r}: the levels are 1 to {len(LEVELS)}")
        return HouseLevel(int(rest))
    file, _, name = text.rpartition(":")
    if text.lower().endswith(".py"):
        file, name = text, "choose"
    if not (file.lower().endswith(".py") and name.isidentifier()):
        raise ArbiterError(f"{text!r} is not a player: use {FORMS}")
    path = Path(file).expanduser()
    if not path.is_file():
        raise ArbiterError(f"there is no file {file}")
    return FileFunction(path, name)


def _is_ours(names: dict[str, Any]) -> bool:
    return (names.get("__package__") or names.get("__name__", "")).partition(".")[0] in _CALLERS


def authors_trace(error: BaseException) -> str:
    """A traceback without the frames through which we called the author's code."""
    frames = error.__traceback__
    while frames and _is_ours(frames.tb_frame.f_globals):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames, limit=-_MAX_FRAMES))
