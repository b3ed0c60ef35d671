"""What is wrong with the service, in a visitor's words: what it affects, until when, and what to do.

What a stranger can bring about for good, such as a withheld ruling, has the level `ok`. It is shown, but
it must not keep the status from turning green, or nobody would look at the status any more.
"""

from collections.abc import Iterator

from engine.dates import duration
from workers.health.relay_problems import RelayProblem
from workers.health.state import Health, Level, RelayHealth, ServiceProblem

_WORST_FIRST: tuple[Level, ...] = ("failing", "warning", "ok")
_WITHHELD = {"dm": "DMs", "profile": "profiles", "work": "proofs of work"}
_CHECK_RELAY = "The operator can test it with `arbiter doctor`, and drop it from `--relay` if it is gone."
_START_PART = "`arbiter serve` starts it again by itself. If this lasts, the operator should read the log."
_MAKE_ROOM = "The operator can free some disk, raise `--max-store`, or run `arbiter prune`."


def problems(health: Health, oldest_waits_for: str | None, now: float) -> list[ServiceProblem]:
    """Of one level, the likelier cause of the others comes first."""
    found = list(_of_store(health))
    if health.store.write_refusal:  # Then no part can say how it is, though all may be running.
        return found
    found += _of_parts(health)
    if health.roles["watcher"] and health.store.status != "full":  # Or else every relay seems to be down.
        found += _of_reading(health.relays, now)
    found += _of_publishing(health.relays, now)
    found += _of_rulings(health, oldest_waits_for)
    return sorted(found, key=lambda problem: _WORST_FIRST.index(problem.level))


def summarise(worst_first: list[ServiceProblem]) -> tuple[Level, str]:
    if not worst_first or worst_first[0].level == "ok":
        return "ok", "Rulings are going out on time."
    if worst_first[0].level == "warning":
        return "warning", "No ruling is late, but not everything is working."
    return "failing", worst_first[0].what


def _of_store(health: Health) -> Iterator[ServiceProblem]:
    if health.store.write_refusal:
        yield ServiceProblem(
            level="failing",
            what="The database refuses writes.",
            quote=health.store.write_refusal,
            effect="Nothing is stored and no ruling goes out until it takes them again.",
            advice="The operator should run `arbiter doctor`. Once it is mended, the work goes on.",
        )
    match health.store.status:
        case "full":
            effect = (
                "The relays are not read, and no ruling goes out, until there is room. The pages still work."
            )
            what = "The store is full."
            yield ServiceProblem(level="failing", what=what, effect=effect, advice=_MAKE_ROOM)
        case "filling-up":
            effect = "Once played games fill it, the relays will no longer be read."
            what = "The store is filling up."
            yield ServiceProblem(level="warning", what=what, effect=effect, advice=_MAKE_ROOM)


def _of_parts(health: Health) -> Iterator[ServiceProblem]:
    if not health.workers and not any(health.roles.values()):
        yield ServiceProblem(
            level="failing",
            what="The arbiter is not running.",
            effect="No game is followed and no ruling goes out until it is started.",
            advice="The operator should start `arbiter serve`, and its Redis if that is a separate one.",
        )
        return
    if not health.roles["watcher"]:
        effect = "New moves and disputes are not seen, and no ruling goes out, until the watcher is back."
        what = "Nothing is reading the relays."
        yield ServiceProblem(level="failing", what=what, effect=effect, advice=_START_PART)
    if not health.workers or (health.roles["watcher"] and not health.roles["sweep"]):
        effect = "Pages fall behind, and new disputes get no ruling, until a worker is back."
        what = "Nothing is judging games."
        yield ServiceProblem(level="failing", what=what, effect=effect, advice=_START_PART)
    elif health.games_in_backlog:
        yield ServiceProblem(
            level="warning",
            what=f"Judging has not yet reached {health.games_in_backlog:,} of the games that were just read.",
            effect="Their pages are missing or out of date until then.",
            advice="Nothing needs doing.",
        )
    if not health.roles["publisher"]:
        yield ServiceProblem(
            level="failing",
            what="Nothing is publishing rulings.",
            effect="No ruling goes out until the publisher is back.",
            advice=f"{_START_PART} After `arbiter rotate-key`, it needs the new key.",
        )


def _of_reading(relays: list[RelayHealth], now: float) -> Iterator[ServiceProblem]:
    blocking = [relay for relay in relays if relay.problem and relay.problem.is_indispensable]
    if blocking:
        yield ServiceProblem(
            level="failing",
            what=f"{_how_many_unread(len(blocking), len(relays))}, so rulings are held up.",
            effect="A ruling needs at least half of the relays, so rulings wait until enough are back.",
            advice="The operator should check the network with `arbiter doctor`.",
        )
    for relay in relays:
        if relay.problem and relay.problem.kind != "gap":  # Anyone can make a gap, and it delays little.
            yield _of_one_relay(relay.url, relay.problem, now)
        for what, refusal in relay.withheld.items():
            yield ServiceProblem(
                level="ok" if "auth-required" in refusal else "warning",  # Every strfry does that with DMs.
                what=f"{relay.url} withholds {_WITHHELD.get(what, what)}, and is being asked again.",
                quote=refusal,
                effect="Those that no other relay serves are missed.",
                advice="A Werewolf host can hand them in with `arbiter werewolf submit`."
                if what == "dm"
                else _CHECK_RELAY,
            )


def _of_one_relay(url: str, problem: RelayProblem, now: float) -> ServiceProblem:
    if problem.kind == "catching-up" and not problem.is_left_out:
        return ServiceProblem(
            level="warning",
            what=f"{url} is still being read.",
            effect="Some games may be missing until that is done. Disputed matches are read first.",
            advice="Nothing needs doing.",
        )
    until = problem.left_out_until or problem.waited_for_until
    if problem.is_left_out:
        how_long = f"for another {duration(until - now)}" if until else "until it is back"
        effect = f"Rulings go out without it {how_long}, so a move that only it holds would be missed."
    elif until:
        how_long = duration(max(until - now, 1))
        effect = f"Rulings wait for it for up to {how_long} more, and then go out without it."
    else:
        effect = "Rulings wait until it or another relay is back."
    return ServiceProblem(
        level="warning",
        what=f"{url} does not finish its reads." if problem.kind == "stalled" else f"{url} cannot be read.",
        quote=problem.detail,
        effect=effect,
        until=until,
        advice=f"Players should send each move to every relay. {_CHECK_RELAY}",
    )


def _of_publishing(relays: list[RelayHealth], now: float) -> Iterator[ServiceProblem]:
    unwilling = [relay for relay in relays if relay.answers.is_refusing or relay.answers.swallows]
    if unwilling and len(unwilling) == len(relays):
        yield ServiceProblem(
            level="failing",
            what="No relay is taking our rulings.",
            effect="Until one does, disputes stay open, or another arbiter settles them.",
            advice="The operator should meet a relay's terms, or add another relay with `--relay`.",
        )
    for relay in unwilling:
        yield _of_one_unwilling_relay(relay, now)


def _of_one_unwilling_relay(relay: RelayHealth, now: float) -> ServiceProblem:
    answers = relay.answers
    what, quote = f"{relay.url} said that it took our last ruling, but does not have it.", None
    effect = "Players who read only that relay miss our rulings until it takes one again."
    advice = "The operator can ask whoever runs it to admit this arbiter's key."
    if answers.is_refusing and answers.refused_at:
        what = f"{relay.url} refused our last ruling, {duration(now - answers.refused_at, 1)} ago."
        quote = answers.refusal
        if answers.work_demanded_at >= answers.refused_at:
            advice = f"It demands proof of work, which needs a `--max-pow` of {answers.work_bits} or more."
    return ServiceProblem(level="warning", what=what, quote=quote, effect=effect, advice=advice)


def _of_rulings(health: Health, oldest_waits_for: str | None) -> Iterator[ServiceProblem]:
    if not health.on_time:
        cause = f" It waits for {oldest_waits_for}." if oldest_waits_for else ""
        yield ServiceProblem(
            level="failing",
            what="Rulings are late.",
            effect=f"The oldest has waited {duration(health.oldest_due_age_s)}, and the fallback arbiter "
            f"steps in after an hour.{cause}",
            advice="Each dispute's page says what its ruling waits for.",
        )
    if health.detectors_differ:
        yield ServiceProblem(
            level="failing",
            what=f"Our two detectors of five differ on {len(health.detectors_differ):,} of the matches.",
            quote=health.detectors_differ[0],
            effect="Nothing is signed for those matches, and their pages may be wrong.",
            advice="It is a fault of this program or this machine. The operator should report it.",
        )
    if health.set_aside:
        yield ServiceProblem(
            level="warning",
            what=f"Judging keeps failing for {len(health.set_aside):,} of the games.",
            effect="They get no new verdict, and are tried again each hour. No other game is held up.",
            advice="It is a fault of this program. The operator should report it, with a game's evidence.",
        )
    if health.rulings_withheld:
        yield ServiceProblem(
            level="ok",
            what=f"This arbiter will not rule on {health.rulings_withheld:,} of the disputes.",
            effect="They stay open until the players agree or another arbiter rules. They are not late.",
            advice="Each dispute's page gives the reason.",
        )


def _how_many_unread(unread: int, relays: int) -> str:
    return "No relay can be read" if unread == relays else f"{unread} of the {relays} relays cannot be read"
