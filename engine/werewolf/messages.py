"""What announcements and DMs hold, for the host that writes them and the verifier that reads them.

The protocol publishes `Open`, `NightAction`, `SeerResult` and the names of `Reveal`'s fields. Every
other shape is our reading, and lives here alone. Unknown fields are ignored. A message of a known
type that does not fit is `Unreadable`, which is never held against a host (V6).
"""

import math
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from engine import jsontext
from engine.bounds import shortened
from engine.events import MAX_DATE, Event
from engine.profiles import MAX_NAME_LENGTH
from engine.werewolf import protocol
from engine.werewolf.protocol import Action, Phase, Role, Side, Sight

Hex32 = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
Seconds = Annotated[int, Meta(ge=0, le=MAX_DATE)]  # A date in milliseconds is unreadable, not far away.


class Message(Struct, frozen=True, kw_only=True, tag_field="type"):
    """A JSON object with a `type`."""


class Open(Message, frozen=True, tag="open"):
    dm_pubkey: Hex32 | None = None
    test: bool = False
    min: int = protocol.MIN_PLAYERS
    max: int = protocol.MAX_PLAYERS
    signup_deadline: Seconds | None = None
    phase_secs: Seconds = protocol.PHASE_S
    max_strikes: Annotated[int, Meta(ge=1)] = protocol.MAX_STRIKES
    note: str = ""
    bare_abstain: bool | UnsetType = UNSET
    # Our host's own. They may be anything, since another host's use of the names must not spoil its `open`.
    discussion_secs: Any = UNSET
    host_bots: Any = UNSET


class Start(Message, frozen=True, tag="start"):
    players: list[Hex32]
    commit: Hex32
    dm_pubkey: Hex32 | None = None
    bots: Any = UNSET
    """The players whose keys our host holds."""


class PhaseStart(Message, frozen=True, tag="phase"):
    phase: str
    deadline: Seconds | None = None

    def __post_init__(self) -> None:
        if Phase.named(self.phase) is None:
            raise ValueError("no such phase")


class Result(Message, frozen=True, tag="result"):
    phase: str
    killed: Hex32 | UnsetType | None = UNSET
    eliminated: Hex32 | UnsetType | None = UNSET
    removed: list[Hex32] | None = None

    def __post_init__(self) -> None:
        phase = Phase.named(self.phase)
        if phase is None or (self.killed if phase.is_night else self.eliminated) is UNSET:
            raise ValueError("no such phase, or no word on who died in it")

    @classmethod
    def of(cls, phase: Phase, victim: str | None, removed: list[str]) -> "Result":
        if phase.is_night:
            return cls(phase=str(phase), killed=victim, removed=removed)
        return cls(phase=str(phase), eliminated=victim, removed=removed)

    @property
    def victim(self) -> str | None:
        return (self.killed if self.phase.startswith("night") else self.eliminated) or None


class End(Message, frozen=True, tag="end"):
    winner: Side


class Reveal(Message, frozen=True, tag="reveal"):
    salt: Annotated[str, Meta(pattern=r"\A[0-9a-fA-F]+\Z")]
    roles: dict[Hex32, Role]
    dm_pubkey: Hex32 | None = None
    conv_keys: dict[str, Any] = {}
    night_log: Any = None
    seer_checks: Any = None


class Cancel(Message, frozen=True, tag="cancel"):
    reason: Any = None


class RoleNotice(Message, frozen=True, tag="role"):
    role: Role
    wolves: list[Hex32] | UnsetType | None = UNSET


class SeerResult(Message, frozen=True, tag="seer-result"):
    n: int
    target: Hex32
    result: Sight


class NightAction(Struct, frozen=True):
    game: str
    phase: str
    action: Action
    target: str


class Unreadable(NamedTuple):
    type: str


def _by_type(*shapes: type[Message]) -> dict[object, type[Message]]:
    return {shape.__struct_config__.tag: shape for shape in shapes}


_ANNOUNCEMENTS = _by_type(Open, Start, PhaseStart, Result, End, Reveal, Cancel)
_HOST_DMS = _by_type(RoleNotice, SeerResult)


def type_of(message: Message | Unreadable) -> str:
    return message.type if isinstance(message, Unreadable) else str(message.__struct_config__.tag)


def write_announcement(game_id: str, host: str, message: Message) -> str:
    signer = {"host": host} if isinstance(message, Open) else {}
    return jsontext.dumps({"ruleset": protocol.RULESET, "game": game_id, **signer, **_fields(message)})


def write_host_dm(game_id: str, message: RoleNotice | SeerResult) -> str:
    return jsontext.dumps({**_fields(message), "game": game_id})


def night_log_entry(n: int, killed: str | None) -> dict[str, object]:
    return {"n": n, "killed": killed}


def seer_checks_entry(answer: SeerResult) -> dict[str, object]:
    return msgspec.structs.asdict(answer)


def read_announcement(event: Event) -> Message | Unreadable | None:
    """None if it is of no type that ww-2 has."""
    content = jsontext.loads_object(event.content) or {}
    players = content.get("players")
    if isinstance(players, list):
        content["players"] = [entry.get("pubkey") if isinstance(entry, dict) else entry for entry in players]
    return _read(content, _ANNOUNCEMENTS)


def read_host_dm(game_id: str, event: Event, text: str) -> Message | Unreadable | None:
    """None also if it is meant for another game, as a host may have used its DM key twice."""
    content = jsontext.loads_object(text) or {}
    games = [content["game"]] if "game" in content else event.tag_values("g")
    return _read(content, _HOST_DMS) if not games or game_id in games else None


def read_action(text: str) -> NightAction | None:
    try:
        return msgspec.convert(jsontext.loads_object(text), NightAction)
    except (msgspec.ValidationError, UnicodeError):
        return None


def ruleset_of(opening: Event) -> object:
    return (jsontext.loads_object(opening.content) or {}).get("ruleset")


def name_in(sign_up: Event) -> str | None:
    name = (jsontext.loads_object(sign_up.content) or {}).get("name")
    if not isinstance(name, str):
        return None
    return shortened(name.strip(), MAX_NAME_LENGTH) or None


def _fields(message: Message) -> dict[str, Any]:
    return dict(msgspec.to_builtins(message))


def _read(content: dict[str, Any], shapes: dict[object, type[Message]]) -> Message | Unreadable | None:
    name = content.get("type")
    if not isinstance(name, str) or name not in shapes:
        return None
    # JSON has one kind of number, and `Date.now() / 1000` is a common way to write a deadline.
    whole = {
        key: int(value) for key, value in content.items() if type(value) is float and math.isfinite(value)
    }
    known = {key: value for key, value in (content | whole).items() if key in shapes[name].__struct_fields__}
    try:
        return msgspec.convert(known, shapes[name])
    except (msgspec.ValidationError, UnicodeError):
        return Unreadable(name)
