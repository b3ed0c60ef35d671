"""The state of the whole service, as the API gives it."""

from typing import Annotated, Literal

from msgspec import Struct

from engine.jsontext import means
from workers.health.relay_problems import RelayProblem
from workers.store.relay_answers import RelayAnswers

LATE_AFTER_S = 600
"""The fallback arbiter steps in after an hour, so ten minutes leaves time to act."""

Level = Literal["ok", "warning", "failing"]
RelayStatus = Literal["caught-up", "catching-up", "down", "left-out"]
StoreStatus = Literal["ok", "filling-up", "full"]


class ServiceProblem(Struct, kw_only=True):
    """Something that is wrong, in words for a visitor."""

    level: Annotated[
        Level,
        means("`failing` if rulings are late or cannot go out, `warning` if they are at risk, or else `ok`."),
    ]
    what: Annotated[str, means("What is wrong.")]
    quote: Annotated[str | None, means("An error or a relay's answer. It may be a stranger's text.")] = None
    effect: Annotated[str, means("What it delays or puts at risk, and until when.")]
    until: Annotated[
        float | None, means("When that effect ends if nothing changes, where that is known.")
    ] = None
    advice: Annotated[str, means("What to do about it.")]


class RelayHealth(Struct):
    """How one relay is read, and what it does with our rulings."""

    url: Annotated[str, means("The relay's address.")]
    status: Annotated[RelayStatus, means("Rulings do not wait for a relay that is `left-out`.")]
    caught_up_at: Annotated[float | None, means("Everything that the relay had by then has been read.")]
    read_at: Annotated[float | None, means("When it last completed a read.")]
    has_gap: Annotated[
        bool, means("Its last catch-up was not complete, so each match is read by itself before a ruling.")
    ]
    error: Annotated[str | None, means("The last error, which may quote the relay.")]
    withheld: Annotated[
        dict[str, str], means("By type of event, such as `dm`, how it refused to serve that.")
    ]
    problem: Annotated[
        RelayProblem | None, means("What is wrong with reading it, and for how long rulings wait for it.")
    ]
    answers: Annotated[RelayAnswers, means("What it has done with our rulings.")]


class StoreHealth(Struct):
    """How full the store is."""

    status: Annotated[StoreStatus, means("While it is `full`, the relays are not read.")]
    used_bytes: Annotated[int, means("Its size on disk. The API gives it roughly, so that it shows no DM.")]
    max_bytes: Annotated[int | None, means("The size at which it is full, if that is known.")]
    write_refusal: Annotated[
        str | None, means("Why the database takes no writes, if it is locked, damaged or read-only, say.")
    ]


class Health(Struct):
    """Whether rulings are going out on time, and the state of each part."""

    level: Annotated[Level, means("That of the worst problem.")]
    summary: Annotated[str, means("The state in one sentence.")]
    problems: Annotated[list[ServiceProblem], means("The worst first.")]
    ready: Annotated[bool, means("The relays that answer are read and judged, and the work goes on.")]
    on_time: Annotated[bool, means("No due ruling has waited for 10 minutes.")]
    pubkey: Annotated[str | None, means("The key that this arbiter signs with.")]
    rulings_due: Annotated[int, means("Rulings that are due and not out.")]
    oldest_due_age_s: Annotated[float, means("How many seconds the oldest of those has waited.")]
    rulings_unsent: Annotated[int, means("Signed rulings that some relay has still to take.")]
    rulings_withheld: Annotated[
        int, means("Rulings that we will not make. They count neither as due nor as late.")
    ]
    races_won: Annotated[int, means("Disputes that our ruling settled.")]
    races_lost: Annotated[int, means("Disputes that another arbiter's ruling settled.")]
    relays: Annotated[list[RelayHealth], means("The relays that are watched.")]
    roles: Annotated[
        dict[str, bool],
        means("Whether each part that runs once is running. `sweep` queues the games that are to be judged."),
    ]
    workers: Annotated[int, means("How many processes judge games.")]
    queued_jobs: Annotated[int, means("Jobs that wait for a worker.")]
    games_waiting: Annotated[int, means("Games that wait for a job.")]
    games_in_backlog: Annotated[
        int, means("Games that were read while a relay was being caught up, and are not judged yet.")
    ]
    set_aside: Annotated[dict[str, str], means("By game, the error with which judging it keeps failing.")]
    detectors_differ: Annotated[
        list[str], means("The games in which our two five-in-a-row detectors differ. They get no ruling.")
    ]
    events: Annotated[int, means("How many events are stored.")]
    games: Annotated[int, means("How many games are stored.")]
    store: Annotated[StoreHealth, means("How full the store is.")]
