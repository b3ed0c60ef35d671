"""A player's inbox, with long polling.

No waiting client holds a thread or a connection to the store. While anybody waits, one task asks the store
five times a second for the stamps of all their inboxes, and wakes each client whose stamp has changed, whose
moment has come or who has hung up. A stamp is state and not a message, so no change can be missed.
"""

import asyncio
import math
import resource
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Literal, NamedTuple

from aiohttp import web
from msgspec import Meta, Struct

from arbiter.web.api import conversation
from arbiter.web.context import RequestContext, hex_in_path
from arbiter.web.lanes import LANES, Lanes
from arbiter.web.ratelimit import client_of
from arbiter.web.routes import JSON, Routes, respond
from arbiter.web.site import HttpError, Limits, Site
from engine import jsontext
from engine.gomoku.protocol import Result
from engine.gomoku.verdict import Outcome
from engine.inbox import Inbox, InboxItem, ItemType, merge
from engine.jsontext import means
from engine.werewolf import inbox as werewolf
from engine.werewolf.protocol import Action, Role
from engine.werewolf.verdict import Speech
from workers.store import StoreLost, inboxes


# The route sends the engine's items as the workers encoded them. A schema can offer a choice only between
# tagged structs, so their fields are repeated here, with `game` as the tag. A test compares the two.
class _DueItem(Struct, tag_field="game"):
    type: Annotated[ItemType, means("What is due. This route never gives an `act`.")]
    id: Annotated[str, means("The id of the match, or the one that the host chose for the game.")]
    deadline: Annotated[
        int | None,
        means("The last second in which acting is safe. Null if waiting loses nothing."),
    ]
    since: Annotated[int, means("When it became due.")]
    invited_by: Annotated[str | None, means("For an `invitation`, the challenger's key.")]
    summary: Annotated[str, means("What to do, in a sentence that holds no stranger's text.")]


class GomokuItem(_DueItem, tag="gomoku"):
    """Something that is due from one player of a Gomoku match."""

    side: Annotated[Result, means("The player's own side: `first` is Black, and `second` White.")]
    opponent: Annotated[str, means("The other player's key.")]
    moves: Annotated[list[str], means("The points played so far, from Black's first.")]
    ply: Annotated[int | None, means("For a `turn`, the `ply` tag that the move needs.")]
    earliest_date: Annotated[
        int | None, means("For a `turn`, the earliest `created_at` with which the move counts.")
    ]
    outcome: Annotated[Outcome | None, means("How the match ended, once it has.")]
    result_content: Annotated[
        str | None, means("Once there is an outcome, the exact content of the 4424 to sign.")
    ]


class WerewolfItem(_DueItem, tag="werewolf"):
    """A vote that is due from one player of a Werewolf game, or speeches that it has yet to hear."""

    host: Annotated[str, means("The host's key. Check it, as anyone can copy a game's id.")]
    phase: Annotated[str, means("The `phase` tag that the vote needs, such as `day-1`.")]
    targets: Annotated[
        list[str],
        means("The living players, and `abstain` if the host takes it as a vote's content (V9)."),
    ]
    action: Annotated[Action | None, means("Always null here. A player's own client fills it in.")]
    alive: Annotated[list[str], means("The living players' keys.")]
    deck: Annotated[list[Role], means("The roles that were dealt, one for each player.")]
    names: Annotated[
        dict[str, str] | None,
        means("By key, the players' own names: escape them. Null unless speeches are asked for."),
    ]
    speeches: Annotated[
        list[Speech] | None, means("The others' new speeches. Null unless they are asked for.")
    ]


class PlayerInbox(Struct):
    """What is due from one player."""

    items: Annotated[list[GomokuItem | WerewolfItem], means("The most urgent comes first.")]
    heard: Annotated[str | None, means("The `heard` for the next request. Null without `speeches`.")]


_REST_A_GAME_S = 0.001
"""Between two reads for one request, so that a huge inbox that keeps changing cannot keep a thread busy."""

routes = Routes("inbox")


class InboxQuery(Struct):
    pubkey: Annotated[str, means("The player's key: hex or npub. It need not have played.")]
    type: Annotated[Literal["", ItemType], means("Only items of this type.")] = ""
    wait: Annotated[
        float,
        Meta(
            ge=0,
            description=f"Hold the answer for up to this many seconds ({Limits().wait_s} at most) while it "
            "is empty or has the ETag given in If-None-Match.",
        ),
    ] = 0
    speeches: Annotated[
        bool,
        means("Give Werewolf's new speeches and the players' names too. A new speech then ends a `wait`."),
    ] = False
    heard: Annotated[
        str,
        means("With `speeches`, the last answer's `heard`. What that answer gave is then not new."),
    ] = ""


class _Read(NamedTuple):
    response: web.Response
    is_news: bool
    stamp: str | None
    changes_at: float
    games: int


@routes.get("/api/v1/players/{pubkey}/inbox", answer=PlayerInbox)
async def get_inbox(context: RequestContext, asked: InboxQuery) -> web.Response:
    """What is due from a player, the most urgent first. Invitations come last, and 20 at most.

    With `wait`, the answer comes as soon as it holds something new, whether an event brought that or a
    deadline passed. Night actions are never listed, since they would give away the Werewolf roles.
    """
    request, pubkey = context.request, hex_in_path(asked.pubkey)
    lanes, waiters = request.app[LANES], request.app[WAITERS]
    read = await lanes.read(_read, context, pubkey, asked)
    if read.is_news or not asked.wait:
        return read.response

    def is_abandoned() -> bool:
        return request.transport is None or waiters.dismissed

    def must_wake() -> bool:
        return is_abandoned() or context.clock() >= read.changes_at

    client = client_of(request, context.settings.proxy_hops)
    with waiters.place(client, is_limited=bool(context.settings.rate_limit)), suppress(TimeoutError):
        async with asyncio.timeout(min(asked.wait, context.limits.wait_s)):
            while not read.is_news and not is_abandoned():
                rest = asyncio.sleep(read.games * _REST_A_GAME_S)
                await asyncio.gather(waiters.sleep(pubkey, read.stamp, must_wake), rest)
                read = await lanes.read(_read, context, pubkey, asked)
    return read.response


def _read(context: RequestContext, pubkey: str, asked: InboxQuery) -> _Read:
    only_type, now = asked.type, int(context.clock())
    indexes: list[inboxes.Index] = ["joined", "invited"]
    if only_type:
        indexes = ["invited" if only_type == "invitation" else "joined"]
    stored = inboxes.read(context.store, pubkey, now, indexes)
    inbox = merge(stored.games)
    due = [
        item for item in inbox.items if isinstance(item, inboxes.EncodedItem) and only_type in ("", item.type)
    ]
    if asked.speeches or only_type == "speech":
        body, has_news = _with_speeches(context, pubkey, due, asked.heard)
    else:
        items = [item for item in due if item.type != "speech"]
        body, has_news = f'{{"items":{_as_json(items)},"heard":null}}', bool(items)
    # The ETag is a hash of the answer alone, so it tells nothing that the answer does not.
    response = respond(context, body, JSON)
    is_news = has_news and response.status == 200
    return _Read(response, is_news, stored.stamp, inbox.changes_at or math.inf, len(stored.games))


def _with_speeches(
    context: RequestContext, pubkey: str, due: list[inboxes.EncodedItem], heard: str
) -> tuple[str, bool]:
    tables = [
        jsontext.loads_as(item.json.decode(), werewolf.WerewolfItem)
        for item in due
        if item.game == "werewolf"
    ]
    talk = conversation.follow(context.store, pubkey, int(context.clock()), tables, heard)
    others = [item for item in due if item.game != "werewolf"]
    items = _as_json(merge([Inbox((*others, *talk.items))]).items)
    return f'{{"items":{items},"heard":"{talk.cursor}"}}', talk.is_news or bool(others)


def _as_json(items: Iterable[InboxItem]) -> str:
    texts = (
        item.json.decode() if isinstance(item, inboxes.EncodedItem) else jsontext.dumps(item)
        for item in items
    )
    return f"[{','.join(texts)}]"


_OTHER_FILES = 500  # For the requests that do not wait, the streams and the store.


class _Sleeper(NamedTuple):
    pubkey: str
    stamp: str | None
    has_other_reason: Callable[[], bool]


class Waiters:
    def __init__(self, site: Site, lanes: Lanes) -> None:
        self._store, self._limits, self._lanes = site.store, site.limits, lanes
        most = site.limits.waiting
        self.capacity = min(most, _allow_open_files(most + _OTHER_FILES) - _OTHER_FILES)
        self.by_client: Counter[str] = Counter()
        self.dismissed = False
        self._count = 0
        self._sleepers: dict[asyncio.Event, _Sleeper] = {}
        self._polling: asyncio.Task[None] | None = None

    @contextmanager
    def place(self, client: str, *, is_limited: bool) -> Iterator[None]:
        if is_limited and self.by_client[client] >= self._limits.waiting_a_client:
            detail = f"{self.by_client[client]} of your requests are waiting already: ask without `wait`"
            raise HttpError(429, detail, {"Retry-After": "5"})
        if self._count >= self.capacity:
            raise HttpError(503, "too many requests are waiting: ask without `wait`", {"Retry-After": "5"})
        self._count += 1
        self.by_client[client] += 1
        try:
            yield
        finally:
            self._count -= 1
            self.by_client[client] -= 1
            if not self.by_client[client]:
                del self.by_client[client]

    async def sleep(self, pubkey: str, stamp: str | None, has_other_reason: Callable[[], bool]) -> None:
        """Until this inbox has another stamp, or there is another reason to wake."""
        woken = asyncio.Event()
        self._sleepers[woken] = _Sleeper(pubkey, stamp, has_other_reason)
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            await woken.wait()
        finally:
            del self._sleepers[woken]

    async def dismiss(self, _app: web.Application) -> None:
        self.dismissed = True
        if self._polling:
            self._polling.cancel()
        for woken in self._sleepers:
            woken.set()

    async def _poll(self) -> None:
        while self._sleepers:
            sleepers = dict(self._sleepers)
            pubkeys = [sleeper.pubkey for sleeper in sleepers.values()]
            try:
                stamps = await self._lanes.read(inboxes.stamps, self._store, pubkeys)
            except StoreLost:  # Each one's own read then gets it a 503.
                for woken in sleepers:
                    woken.set()
            else:
                for (woken, sleeper), stamp in zip(sleepers.items(), stamps, strict=True):
                    if stamp != sleeper.stamp or sleeper.has_other_reason():
                        woken.set()
            await asyncio.sleep(self._limits.inbox_poll_s)


def _allow_open_files(wanted: int) -> int:
    """Each client is an open file, and the usual soft limit is 1,024. Returns how many may be open."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < allowed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    return allowed


WAITERS = web.AppKey("waiters", Waiters)
