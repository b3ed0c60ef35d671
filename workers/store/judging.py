"""Which games are to be judged, and storing their verdicts with all that follows from them.

Each game has a time at which it is next judged: now if an event came, or else when its verdict changes by
itself. Taking a game for a job sets that time 15 s ahead, so a lost job is queued again then. The time is
removed only when a verdict on the game's latest version is stored.

A game that was taken and not judged may have killed its worker, so it is next taken alone. After several
such tries it is *set aside*, and tried once an hour.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import msgspec
from sqlalchemy import ColumnElement, bindparam, case, func, insert, select, update

from engine.game import DetectorsDiffer, Outline
from workers.store import inboxes, lists, races, ruling_schedule, search_index, topics
from workers.store.database import AnyRow, among
from workers.store.inboxes import InboxEntry
from workers.store.schema import games, key_of, verdicts
from workers.store.schema import topics as topic_rows
from workers.store.store import META, Policy, Store

JOB_LEASE_S = 15
MAX_TRIES = 8
SET_ASIDE_S = 3600
HEAVY_EVENTS = 1500
"""A game with more is *heavy*. It is never on the queue for disputes, and rests between two judgings."""
HEAVY_REST_S = 3
EVENTS_A_JOB = 5000
SOONEST_LOOK_S = 120
LOOKUP_S = 3600
"""How long the profiles of an unplayed game's players are read again. Such games cost nothing to open."""
GAMES = "games"

_AT = bindparam("at", type_=games.c.judge_at.type)
_RESTED_AT = case((games.c.rest_until > _AT, games.c.rest_until), else_=_AT)
_TOUCH = (
    update(games)
    .where(among(games.c.number, "numbers"))
    .values(
        version=games.c.version + 1,
        judge_at=case((games.c.judge_at < _RESTED_AT, games.c.judge_at), else_=_RESTED_AT),
    )
)
_TOUCH_AS_BACKLOG = _TOUCH.values(backlog_version=games.c.version + 1)
_UPDATE = update(games).where(games.c.number == bindparam("game"))
_DUE = (
    select(games.c.number, games.c.tries, games.c.error, topic_rows.c.name, topic_rows.c.events)
    .join(topic_rows)
    .where(games.c.judge_at <= bindparam("now"))
    .order_by(games.c.judge_at)
    .limit(bindparam("count"))
)
_BEFORE = (
    select(
        games,
        *topic_rows.c["events", "active_until"],
        *(column for column in verdicts.c if column.name != "number"),
    )
    .select_from(games.join(topic_rows).outerjoin(verdicts))
    .where(games.c.number == bindparam("game"))
)
_ADD_VERDICT = insert(verdicts)
_CHANGE_VERDICT = update(verdicts).where(verdicts.c.game == bindparam("of"))


class JudgedGame(NamedTuple):
    game: str
    number: int
    version: int
    now: float
    judge_at: int | None
    verdict: str
    outline: Outline | None
    """None while no game has been opened under this name."""
    further_topics: list[str]
    disclosure: bytes | None
    events: int
    inbox_entries: list[InboxEntry]
    dispute_wait_s: int


class News(msgspec.Struct):
    """What the other processes should hear of new verdicts."""

    due: list[str] = []
    """Games with a ruling that is due, or will be."""
    to_read: list[str] = []
    """Topics that have become known."""
    disputed: dict[str, int | None] = {}
    """Games that are newly in dispute, with when a ruling is due."""


def add_games(store: Store, numbers: Collection[int]) -> None:
    if numbers:
        store.write(insert(games), [{"number": number, "version": 0} for number in numbers])
        store.count(GAMES, len(numbers))


def touch(store: Store, numbers: Collection[int], judge_at: float, *, is_backlog: bool = False) -> None:
    """These games' evidence has changed."""
    if numbers:
        store.write(_TOUCH_AS_BACKLOG if is_backlog else _TOUCH, {"numbers": list(numbers), "at": judge_at})


def judge_again(store: Store, game_ref: str, now: float) -> None:
    touch(store, [topic.number for topic in topics.known(store, [game_ref]).values()], now)


def judge_all_again(store: Store, now: float) -> None:
    """Even those that were set aside. Old verdicts stand until they are replaced."""
    last = store.value(select(func.max(games.c.number))) or 0
    afresh = update(games).values(version=games.c.version + 1, judge_at=now, tries=0, rest_until=0)
    for first in range(0, last + 1, 5000):
        store.write(afresh.where(games.c.number.between(first, first + 4999)))


def set_policy(store: Store, policy: Policy, now: float) -> None:
    """If it is new, every game is judged again, even if we crash halfway through queueing them."""
    text = msgspec.json.encode(policy).decode()
    if policy != store.policy():
        with store.writing():
            store.set_note(META, "policy", text)
            store.set_note(META, "policy_is_new", "yes")
    if store.meta("policy_is_new"):
        judge_all_again(store, now)
        store.set_meta("policy_is_new", None)


def take_due_games(store: Store, now: float, limit: int) -> list[str]:
    """One job's worth: fewer than `limit` if they have many events."""
    if not store.rows(_DUE, now=now, count=1):  # Nearly always, so it must not wait for the writers' lock.
        return []
    with store.writing():
        due = store.rows(_DUE, now=now, count=limit)
        if not due:
            return []
        first, *others = due
        taken, events = [first], first.events
        for game in others if not first.tries else ():
            events += game.events
            if game.tries or events > EVENTS_A_JOB:
                break
            taken.append(game)
        store.write(_UPDATE, [_tried(game, now) for game in taken])
    return [game.name for game in taken]


def _tried(game: AnyRow, now: float) -> dict[str, object]:
    tried: dict[str, object] = {"game": game.number, "tries": game.tries + 1}
    if game.tries < MAX_TRIES:
        return tried | {"judge_at": now + JOB_LEASE_S}
    later = now + SET_ASIDE_S
    error = game.error or "its worker died each time"
    return tried | {"judge_at": later, "rest_until": later, "error": error, "backlog_version": None}


def light_games(store: Store, game_refs: Iterable[str]) -> list[str]:
    return [name for name, topic in topics.known(store, game_refs).items() if topic.events <= HEAVY_EVENTS]


def hasten_backlog(store: Store, now: float) -> None:
    """Those games need wait for nothing more."""
    waiting = games.c.backlog_version.is_not(None), games.c.judge_at > now, games.c.tries == 0
    store.write(update(games).where(*waiting).values(judge_at=now))


def note_failure(store: Store, game_ref: str, error: str) -> None:
    number = select(topic_rows.c.number).where(topic_rows.c.key == key_of(game_ref)).scalar_subquery()
    store.write(update(games).where(games.c.number == number).values(error=error))


def game_count(store: Store) -> int:
    return store.counter(GAMES)


def due_count(store: Store, now: float) -> int:
    """Games whose time has come, and that no job has taken yet."""
    return int(store.value(select(func.count()).where(games.c.judge_at <= now)))


def backlog_count(store: Store) -> int:
    """Games whose verdict does not yet take in what a relay's catch-up brought."""
    return int(store.value(select(func.count()).where(games.c.backlog_version.is_not(None))))


def set_aside(store: Store) -> dict[str, str]:
    """The games whose job keeps failing, with the error."""
    return _failing(store, games.c.tries > MAX_TRIES)


def detectors_differ(store: Store) -> list[str]:
    """The games in which the compiled detector and the plain one do not find the same five."""
    return list(_failing(store, games.c.error == DetectorsDiffer.__name__))


def _failing(store: Store, condition: ColumnElement[bool]) -> dict[str, str]:
    query = select(topic_rows.c.name, games.c.error).join(games).where(games.c.error.is_not(None), condition)
    return {row.name: row.error for row in store.rows(query.limit(1000))}


def write_verdicts(store: Store, judged_games: Iterable[JudgedGame], now: float) -> News:
    """Store each, unless a newer one is there or its game has been shed."""
    news = News()
    with store.writing():
        for judged in judged_games:
            before = store.row(_BEFORE, game=judged.number)
            if before is None:
                continue
            changes: dict[str, object] = {"game": judged.number, "tries": 0, "error": None}
            if (judged.version, judged.now) >= (before.judged_version, before.judged_at or 0):
                is_current = judged.version == before.version
                if judged.outline:
                    _write_verdict(store, judged, judged.outline, before, news)
                    # Since it was loaded, no event woke it that only the new topics or disclosure give it.
                    is_current &= not _follow_topics(store, judged, judged.outline, before, news)
                changes |= _next_judging(judged, before, now, is_current=is_current)
            store.write(_UPDATE, changes)
    return news


def _next_judging(judged: JudgedGame, before: AnyRow, now: float, *, is_current: bool) -> dict[str, object]:
    # A heavy game rests, so that a trickle of junk cannot keep a worker busy.
    is_heavy = max(judged.events, before.events) > HEAVY_EVENTS
    rest_until = now + max(HEAVY_REST_S, now - judged.now) if is_heavy else 0
    is_played = judged.outline is not None and judged.outline.is_played
    judge_at = min(filter(None, [judged.judge_at, _next_look(judged, before)]), default=None)
    return {
        "judged_version": judged.version,
        "judge_at": judge_at if is_current else max(now, rest_until),
        "rest_until": rest_until,
        "backlog_version": before.backlog_version if judged.version < (before.backlog_version or 0) else None,
        "unplayed_since": None if is_played else before.unplayed_since or now,
    }


def _next_look(judged: JudgedGame, before: AnyRow) -> float | None:
    """Strangers' games can fill a shared topic's `MAX_READERS`, so that its events do not wake this one.

    So we look again unasked. The waits double, which makes about a dozen looks in all.
    """
    outline = judged.outline
    if not (outline and outline.is_played and outline.may_be_cleared):
        return None
    age_s = judged.now - before.progress_at if outline.progress == before.progress else 0
    return judged.now + max(age_s, SOONEST_LOOK_S) if age_s < topics.ACTIVE_S else None


def _write_verdict(store: Store, judged: JudgedGame, outline: Outline, before: AnyRow, news: News) -> None:
    progress_at = before.progress_at if outline.progress == before.progress else judged.now
    quota = lists.encode_quota(outline.quota)
    row = {
        "status": outline.status,
        "judged_at": judged.now,
        "progress": outline.progress,
        "progress_at": progress_at,
        "quota": quota,
    }
    if judged.verdict != before.json:
        row |= {"json": judged.verdict, "size": len(judged.verdict), "number": store.count("verdicts")}
        if outline.race and outline.race != before.race:
            row |= {"race": outline.race, "race_number": row["number"]}
    if before.json is None:
        store.write(_ADD_VERDICT, {"game": judged.number, **row})
    else:
        store.write(_CHANGE_VERDICT, {"of": judged.number, **row})

    names = [*outline.lists, *races.lists_for(store, judged.game, outline)]
    listed_at = dict.fromkeys(names, outline.listed_at) | outline.listed_apart
    # A date ahead must not keep a game above those that come after it.
    listed_at = {name: min(moment, int(judged.now)) for name, moment in listed_at.items()}
    lists.relist(store, judged.number, listed_at, {before.quota, quota})
    inboxes.replace_entries(store, judged.number, judged.inbox_entries)
    ruling_schedule.schedule(
        store, judged.number, outline, progress_at + judged.dispute_wait_s / 2, judged.now
    )
    if outline.ruling_due:
        news.due.append(judged.game)
    if outline.disputer and not outline.settled and outline.status != before.status:
        news.disputed[judged.game] = outline.ruling_due


def _follow_topics(store: Store, judged: JudgedGame, outline: Outline, before: AnyRow, news: News) -> bool:
    """Returns whether other events now wake it."""
    names = [*judged.further_topics, *outline.lookups]
    known = topics.known(store, names)
    if len(known) < len(names):
        adopted = topics.adopt(store, names, judged.now)
        known = topics.known(store, names)
        search_index.index_profiles(store, (known[name] for name in adopted))
        news.to_read += adopted
    evidence, shown = (
        [known[name] for name in judged.further_topics],
        [known[name] for name in outline.lookups],
    )

    active_until = before.active_until or 0
    if outline.settled:
        topics.stop_reading(store, judged.number)
    else:
        topics.keep_active(store, [(topic, active_until) for topic in evidence])
    if outline.status != before.status:  # A player may publish its first profile only after the game.
        until = max(judged.now + LOOKUP_S, active_until if outline.is_played else 0)
        topics.keep_active(store, [(topic, until) for topic in shown])
    search_index.index_game(store, judged.number, outline, known)
    return topics.follow(store, judged.number, evidence, shown, judged.disclosure)
