"""The little that a ladder and the feed need to know of a finished game.

On its ladder a game goes by a *name*: its id, and then its host if it has one. So `duel/7f` is named
`7f`, and `party/ab/game-1` is named `game-1 ab`. The id comes first because it breaks ties (F1).

The structs here are stored as JSON arrays, so their fields keep their order.
"""

from typing import Literal, NamedTuple, Self

from msgspec import Struct

MAX_PLAYERS = 100
"""In one result, so that a number of results is also a number of bytes."""
_TIME_DIGITS = 12


class Position(NamedTuple):
    """A place in the order in which games apply: by end time, and then by name (F1)."""

    time: int
    name: str

    @property
    def text(self) -> str:
        """Sorts as the position does."""
        return f"{self.time:0{_TIME_DIGITS}d} {self.name}"

    @classmethod
    def parse(cls, text: str) -> Self:
        time, _, name = text.partition(" ")
        return cls(int(time), name)


class Result(Struct, frozen=True, array_like=True, gc=False):
    """A finished game between two sides."""

    game_type: str
    name: str
    ended_at: int
    sides: tuple[list[str], list[str]]
    """Each side's pubkeys."""
    score: float
    """The first side's: 1, 0.5 or 0."""
    group: str = ""
    """Games that the game type counts together, such as a game and its repeats. It is no pubkey."""
    cannot_gain: list[str] = []
    """Players who can lose points by this game, but not win any."""
    by_invitation: bool = False
    """The game began with one player inviting the other, so it can prove a rating (F6)."""
    lost_on_time: str = ""
    """The player who did, if one did."""
    claimed_at: int = 0
    """When a win on time was claimed. That is when it is news, though it is dated at the deadline."""

    def __post_init__(self) -> None:
        assert 0 <= self.ended_at < 10**_TIME_DIGITS, "the end time must fit a position"
        assert self.score in (0, 0.5, 1), "a game is won, drawn or lost"
        assert all(self.sides), "each side has a player"
        assert len(self.players) <= MAX_PLAYERS, "a result is small"

    @property
    def position(self) -> str:
        return Position(self.ended_at, self.name).text

    @property
    def players(self) -> list[str]:
        return self.sides[0] + self.sides[1]

    @property
    def holders(self) -> list[str]:
        """Those who hold a standing that this game reads and changes."""
        return [*self.players, self.group] if self.group else self.players


class SettlingRuling(Struct, frozen=True, array_like=True):
    """The ruling that settled a game, as the feed shows it."""

    id: str
    time: int
    author: str
    players: list[str]
    result: Literal["first", "second", "draw"]
    finding: str


def game_type_of(game_ref: str) -> str:
    return game_ref.partition("/")[0]


def name_of(game_ref: str) -> str:
    _game_type, *host_and_id = game_ref.split("/")
    return " ".join(reversed(host_and_id))


def game_ref_of(game_type: str, name: str) -> str:
    id_and_host = name.split(" ")
    return "/".join([game_type, *reversed(id_and_host)])


class HostedName(NamedTuple):
    """The name of a game whose id its host chose, so that other hosts can use the same id."""

    id: str
    host: str

    @property
    def text(self) -> str:
        return f"{self.id} {self.host}"

    @classmethod
    def parse(cls, name: str) -> Self:
        game_id, host = name.split(" ")
        return cls(game_id, host)
