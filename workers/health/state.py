"""The state of the whole service, as the API gives it."""

from typing import Literal

from msgspec import Struct

from workers.store.relay_answers import RelayAnswers
from workers.store.relay_problems import RelayProblem

LATE_AFTER_S = 600
"""The fallback arbiter steps in after an hour, so ten minutes leaves time to act."""

Level = Literal["ok", "warning", "failing"]
RelayStatus = Literal["caught-up", "catching-up", "down", "left-out"]
StoreStatus = Literal["ok", "filling-up", "full", "reserve-spent"]


class ServiceProblem(Struct, kw_only=True):
    """Something that is wrong, in words for a visitor."""

    level: Level
    """`failing` if rulings are late or cannot go out, `warning` if they are at risk, or else `ok`."""
    what: str
    """What is wrong."""
    quote: str | None = None
    """An error or a relay's answer. It may be a stranger's text."""
    effect: str
    """What it delays or puts at risk, and until when."""
    until: float | None = None
    """When that effect ends if nothing changes, where that is known."""
    advice: str
    """What to do about it."""


class RelayHealth(Struct):
    """How one relay is read, and what it does with our rulings."""

    url: str
    """The relay's address."""
    status: RelayStatus
    """Rulings do not wait for a relay that is `left-out`."""
    caught_up_at: float | None
    """Everything that the relay had by then has been read."""
    read_at: float | None
    """When it last completed a read."""
    has_gap: bool
    """Its last catch-up was not complete, so each match is read by itself before a ruling."""
    error: str | None
    """The last error, which may quote the relay."""
    withheld: dict[str, str]
    """By type of event, such as `dm`, how it refused to serve that."""
    problem: RelayProblem | None
    """What is wrong with reading it, and for how long rulings wait for it."""
    answers: RelayAnswers
    """What it has done with our rulings."""


class StoreHealth(Struct):
    """How full the store is."""

    status: StoreStatus
    """Whether it still takes new games."""
    used_bytes: int
    """Its size, by its own account."""
    played_bytes: int
    """Of played games, which are never shed."""
    max_bytes: int | None
    """Its budget, if it has one."""
    refused_games: int
    """How often a new game was refused for want of room."""
    write_refusal: str | None
    """Redis's words if it refuses writes, as it does when its disk is full."""


class Health(Struct):
    """Whether rulings are going out on time, and the state of each part."""

    level: Level
    """That of the worst problem."""
    summary: str
    """The state in one sentence."""
    problems: list[ServiceProblem]
    """The worst first."""
    ready: bool
    """Whether /readyz answers 200."""
    on_time: bool
    """No due ruling has waited for 10 minutes."""
    pubkey: str | None
    """The key that this arbiter signs with."""
    rulings_due: int
    """Rulings that are due and not out."""
    oldest_due_age_s: float
    """How many seconds the oldest of those has waited."""
    rulings_unsent: int
    """Signed rulings that some relay has still to take."""
    rulings_withheld: int
    """Rulings that we will not make. They count neither as due nor as late."""
    races_won: int
    """Disputes that our ruling settled."""
    races_lost: int
    """Disputes that another arbiter's ruling settled."""
    relays: list[RelayHealth]
    """The relays that are watched."""
    roles: dict[str, bool]
    """Whether each part that runs once is running. `sweep` queues the games that are to be judged."""
    workers: int
    """How many processes judge games."""
    queued_jobs: int
    """Jobs that wait for a worker."""
    games_waiting: int
    """Games that wait for a job."""
    games_in_backlog: int
    """Games that were read while a relay was being caught up, and are not judged yet."""
    set_aside: dict[str, str]
    """By game, the error with which judging it keeps failing."""
    events: int
    """How many events are stored."""
    games: int
    """How many games are stored."""
    store: StoreHealth
    """How full the store is."""
