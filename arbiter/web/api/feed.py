"""The feed as paged JSON and as Atom."""

from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any, Literal
from xml.etree.ElementTree import Element, SubElement, tostring

from msgspec import Struct
from msgspec.structs import asdict

from arbiter.nostr import nip19
from arbiter.web.api.ratings import Change, GameTypeNameOrEmpty, changes_in
from arbiter.web.context import RequestContext
from arbiter.web.game_views import Score
from arbiter.web.list_pages import ListPage, ListQuery, cursor_at
from arbiter.web.people import People, Person
from arbiter.web.routes import Routes
from engine.games import GAMES
from engine.jsontext import means
from engine.ratings.ladder import Entry
from engine.ratings.standing import Rating
from workers.ratings import feed, ladders
from workers.store import hidden
from workers.store.ratings.feed import Cause, Item, ItemType

routes = Routes("feed")

OnlyType = Annotated[Literal["", ItemType], means("Only items of this type.")]
OnlyGame = Annotated[GameTypeNameOrEmpty, means("Only items of this game.")]
OnlyPlayer = Annotated[
    str,
    means("Only this key's games and rulings, and the revisions that may affect it: hex or npub."),
]


class FeedQuery(ListQuery, kw_only=True):
    type: OnlyType = ""
    game: OnlyGame = ""
    player: OnlyPlayer = ""

    @property
    def pubkey(self) -> str:
        return self.player and nip19.to_hex(self.player)

    @property
    def list_name(self) -> str:
        return f"feed:{self.game}:{self.type}" + (f":{self.pubkey}" if self.player else "")


class RankedChange(Change, kw_only=True):
    """A change, with the player's ranks as they are now."""

    rank: Annotated[int | None, means("The player's place on the ladder now, and not just after the game.")]
    proven: Annotated[int | None, means("Its proven rating now (F6), or null.")]
    proven_rank: Annotated[int | None, means("Its place by proven rating now, or null.")]


class FeedRuling(Struct):
    """The ruling that settled a match. `players` are black and white."""

    id: Annotated[str, means("The ruling's event id.")]
    match: Annotated[str, means("The match id.")]
    author: Annotated[Person, means("The arbiter that signed it, which may be another than this one.")]
    players: Annotated[list[Person], means("Black, and then White.")]
    result: Annotated[
        Literal["first", "second", "draw"], means("Who won: `first` is Black, and `second` is White.")
    ]
    finding: Annotated[str, means("The outcome in words.")]


class RevisionCause(Struct):
    """The result that revised a ladder. If several did, this is the one that ended first."""

    id: Annotated[str, means("The game's id.")]
    url: Annotated[str, means("The game's page.")]
    change: Annotated[
        Literal["late", "corrected", "withdrawn"],
        means("The result came after later games were rated, has changed, or is no longer rated."),
    ]
    players: Annotated[list[Person], means("The game's players.")]


class FeedItem(Struct, kw_only=True):
    """A rated game, a ruling, or a notice that a ladder's past has changed. The id is stable."""

    id: Annotated[str, means("Names the item, and stays the same when the item changes.")]
    type: Annotated[ItemType, means("What the item tells of.")]
    game: Annotated[str, means("The game type.")]
    time: Annotated[
        int,
        means(
            "When the game ended, the ruling was made or the ladder was revised. A revision that "
            "would lead the feed is dated just before the item that does."
        ),
    ]
    title: Annotated[
        str, means("The item in a line. It holds players' names, which are their own text: escape it.")
    ]
    url: Annotated[str, means("The page of the game, or of the ladder that was revised.")]
    changes: Annotated[
        list[RankedChange], means("For a rated game, what it did to each player's rating.")
    ] = []
    ruling: Annotated[FeedRuling | None, means("For a ruling, what it found.")] = None
    updated: Annotated[int, means("When the item last changed. At first this is when it happened.")]
    cause: Annotated[
        RevisionCause | None, means("For a revised ladder, the result that caused it, if one did.")
    ] = None


@routes.get("/api/v1/feed")
def get_feed(context: RequestContext, asked: FeedQuery) -> ListPage[FeedItem]:
    """Rating changes and rulings, newest first."""
    types = [asked.type] if asked.type else feed.TYPES
    games = [asked.game] if asked.game else list(GAMES)
    page = feed.page(context.store, asked.limit, asked.after_in(asked.list_name), types, games, asked.pubkey)
    return ListPage(describe(context, page.items), cursor_at(asked.list_name, page.next))


@routes.get("/api/v1/feed.atom", media_type="application/atom+xml")
def get_atom(context: RequestContext, asked: FeedQuery) -> str:
    """The same feed, for feed readers."""
    page = get_feed(context, asked)
    root = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    updated = _date(max((item.updated for item in page.items), default=0))
    _fill(root, id=_urn(asked.list_name), title="Commons Arbiter", updated=updated)
    _fill(root, subtitle="Rulings and ratings. They are for fun and never affect credit.")
    _fill(SubElement(root, "author"), name="Commons Arbiter")
    address = context.request.rel_url
    SubElement(root, "link", href=context.url("/feed"))
    SubElement(root, "link", rel="self", href=context.url(str(address)))
    if page.next:
        SubElement(root, "link", rel="next", href=context.url(str(address.update_query(cursor=page.next))))
    for item in page.items:
        entry = SubElement(root, "entry")
        _fill(entry, id=_urn(item.id), title=item.title, updated=_date(item.updated), summary=_summary(item))
        _fill(entry, published=_date(item.time))
        SubElement(entry, "link", href=item.url)
        if item.cause:
            SubElement(entry, "link", rel="related", href=item.cause.url)
        SubElement(entry, "category", term=item.type)
    return tostring(root, "unicode")


def describe(context: RequestContext, items: list[Item]) -> list[FeedItem]:
    players: dict[str, set[str]] = {item.game_type: set() for item in items}
    for item in items:
        players[item.game_type].update(item.players)
    people = People(context, set().union(*players.values()))
    rows = {
        game: {row.pubkey: row for row in ladders.ratings(context.store, game, list(pubkeys))}
        for game, pubkeys in players.items()
    }
    described = [_describe(context, item, people, rows[item.game_type]) for item in items]
    hidden_since = hidden.pubkeys(context.store)
    for item, told in zip(items, described, strict=True):  # So that feed readers drop a hidden name too.
        told.updated = max([told.updated, *(hidden_since.get(pubkey, 0) for pubkey in item.players)])
    return described


def _describe(context: RequestContext, item: Item, people: People, rows: dict[str, Rating]) -> FeedItem:
    told = partial(
        FeedItem,
        id=item.id,
        type=item.type,
        game=item.game_type,
        time=item.time,
        updated=max(item.time, item.revised_at),
    )
    found = item.entry or item.ruling
    if found is None:
        cause = _cause(context, item.game_ref, item.cause, people) if item.cause else None
        title = f"The {item.game_type.title()} ladder was revised{_because(cause) if cause else ''}"
        return told(title=title, url=context.url(f"/ratings/{item.game_type}"), cause=cause)
    url = context.game_url(item.game_ref)
    if isinstance(found, Entry):
        changes = [_ranked(each, rows.get(each.pubkey)) for each in changes_in(found, people)]
        scores = [Score(change.label, change.score) for change in changes]
        title = context.views(item.game_type).rating_title(item.game_ref.partition("/")[2], scores)
        return told(title=title, url=url, changes=changes)
    players = [people[player] for player in found.players]
    sides = " v ".join(player.label for player in players)
    match_id = item.game_ref.rpartition("/")[2]
    ruling = FeedRuling(found.id, match_id, people[found.author], players, found.result, found.finding)
    return told(title=f"Ruling on {sides}: {found.finding}", url=url, ruling=ruling)


def _ranked(change: Change, row: Rating | None) -> RankedChange:
    now: dict[str, Any] = {name: getattr(row, name, None) for name in ("rank", "proven", "proven_rank")}
    return RankedChange(**asdict(change), **now)


def _cause(context: RequestContext, game_ref: str, cause: Cause, people: People) -> RevisionCause:
    players = [people[player] for player in cause.players]
    return RevisionCause(game_ref.rpartition("/")[2], context.game_url(game_ref), cause.change, players)


def _because(cause: RevisionCause) -> str:
    game = " v ".join(player.label for player in cause.players) if len(cause.players) == 2 else cause.id
    what = {"late": "arrived late", "corrected": "was corrected", "withdrawn": "is no longer rated"}
    return f", as the result of {game} {what[cause.change]}"


def _summary(item: FeedItem) -> str:
    def told(each: RankedChange) -> str:
        proven = "" if each.proven is None else f"; proven {each.proven}"
        return f"{each.label} {each.rating} ({each.change:+}{proven})"

    return ", ".join(map(told, item.changes)) or item.title


def _fill(parent: Element, **texts: str) -> None:
    for name, text in texts.items():
        SubElement(parent, name).text = text


def _urn(name: str) -> str:
    return f"urn:commons-arbiter:{name}"


def _date(moment: int) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat()
