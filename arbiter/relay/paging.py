"""Reading everything that matches a filter, from a relay that gives one page at a time.

A relay serves the newest events first, and cuts a page short without saying so. So we ask again with
`until` set to the oldest date on the page, until a page is empty. That date is asked for twice, since
the page may have ended in the middle of its second.

Say that pages hold 3 events, and the dates are 9, 8, 8, 8, 8 and 5. The first page is 9, 8, 8. With
`until` 8 comes 8, 8, 8: one second fills the page, and `until` cannot get any further into it. We then
split the filter by kind, tag and author, and read that second part by part. If even one author's events
of one kind fill the page, the second is a *gap*. We report it, and go on with `until` 7.

The invariant is that every matching event was given to the sink, or is dated at a reported gap. When
the pages run out, the gap stands for all earlier dates too.

Some relays take `since` and `until` as exclusive, so we ask for a second more at each end. An event from
such a second shows that the relay is inclusive, and we then ask again, and from then on, exactly.

A relay may also make up a few ever older events for each request. No honest relay has pages that small,
so a tiny page is held back until the read ends, and dropped if such pages go on. Larger pages look like
an honest read, and their junk is harmless, except for an event that joins a game: it could take the seat.
So such an event is not taken from a page, but asked for again by its id, which shows that the relay holds it.
"""

from arbiter.relay.connection import Connection, Stalling
from arbiter.relay.subscription import Page, Sink
from engine.events import Event, Filter
from engine.games import BROADCAST_KINDS, STAGES

PAGE_LIMIT = 500
_SPLIT_FIELDS = ("kinds", "#g", "#p", "authors")
_MAX_GUESSES = 32
SMALLEST_USUAL_PAGE = 100
SMALLEST_HONEST_PAGE = 5
_MAX_TINY_PAGES = 4  # In a row. An honest read ends with two or three.
_MAX_VALUES = 500  # In one field of a filter. strfry refuses 1,100 ids, and hangs up on 2,000.
_JOINING_KINDS = frozenset(STAGES[1])
_MAX_CONFIRMED = 10_000


class _HeldBack:
    """A sink that keeps tiny pages from another until a larger one comes, or it is released."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._events: list[Event] = []

    async def __call__(self, events: list[Event]) -> None:
        self._events += events
        if len(events) >= SMALLEST_HONEST_PAGE or len(self._events) >= SMALLEST_USUAL_PAGE:
            await self.release()

    async def release(self) -> None:
        events, self._events = self._events, []
        if events:
            await self._sink(events)


class Pager:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._largest_page = 0
        self._first_ids: set[str] = set()
        self._widening = {"since": -1, "until": 1}
        self._confirmed: set[str] = set()
        """Joining events that the relay has lately served by id, and need not be asked for twice."""

    async def read(self, wanted: Filter, sink: Sink, max_pages: int | None = None) -> list[int]:
        """Give every matching event to `sink`, some twice. Return the seconds at which there are gaps."""
        for field, values in wanted.items():
            if isinstance(values, list) and len(values) > _MAX_VALUES:
                gaps = []
                for start in range(0, len(values), _MAX_VALUES):
                    part = {**wanted, field: values[start : start + _MAX_VALUES]}
                    gaps += await self.read(part, sink, max_pages)
                return gaps
        gaps, rest = await self.read_part(wanted, sink, max_pages)
        return gaps if rest is None else [*gaps, rest]

    async def read_part(
        self, wanted: Filter, sink: Sink, max_pages: int | None, dense: list[Filter] | None = None
    ) -> tuple[list[int], int | None]:
        """The gaps, and if the pages ran out, the `until` from which to go on.

        With `dense`, each part of a second that fills a page is added to that list, and is not a gap.
        """
        if "ids" in wanted:
            await self._read_ids(wanted["ids"], sink)
            return [], None
        held_back = _HeldBack(sink)
        gaps_and_rest = await self._read_pages(wanted, held_back, max_pages, dense)
        await held_back.release()
        return gaps_and_rest

    async def page(self, wanted: Filter, sink: Sink) -> Page:
        unconfirmed: set[str] = set()

        async def keep_the_rest(events: list[Event]) -> None:
            unconfirmed.update({each.id for each in events if each.kind in _JOINING_KINDS} - self._confirmed)
            await sink([event for event in events if event.id not in unconfirmed])

        page = await self._query({**wanted, "limit": PAGE_LIMIT}, keep_the_rest)
        ids = sorted(unconfirmed)
        for start in range(0, len(ids), _MAX_VALUES):
            await self._confirm(ids[start : start + _MAX_VALUES], sink)
        return page

    async def _confirm(self, ids: list[str], sink: Sink) -> None:
        """One that is not served is no proof of a lie, since its signer may just have deleted it."""
        served = await self._read_ids(ids, sink)
        if not served.issubset(ids):
            raise Stalling("the relay makes up events: asked for some by id, it gives others")
        if len(self._confirmed) > _MAX_CONFIRMED:
            self._confirmed.clear()
        self._confirmed |= served

    async def _read_pages(
        self, wanted: Filter, sink: Sink, max_pages: int | None, dense: list[Filter] | None
    ) -> tuple[list[int], int | None]:
        gaps: list[int] = []
        until: int | None = wanted.get("until")
        pages = tiny_pages = 0
        while until is None or until >= wanted.get("since", 0):
            if until is not None and pages == max_pages:
                return gaps, until
            pages += 1
            page = await self.page(wanted if until is None else {**wanted, "until": until}, sink)
            dates = [entry.created_at for entry in page.entries if until is None or entry.created_at <= until]
            if not dates:
                if page.entries:
                    raise Stalling("the relay ignores `until`, so its history cannot be paged")
                unreadable = page.size >= max(self._largest_page, 1)  # Undated events hide what is behind.
                return [*gaps, until or 0] if unreadable else gaps, None
            tiny_pages = tiny_pages + 1 if page.size < SMALLEST_HONEST_PAGE else 0
            if tiny_pages > _MAX_TINY_PAGES:
                await self._require_honest_page(wanted)
                tiny_pages = 0
            oldest = min(dates)
            if oldest < max(dates):
                until = oldest
            else:
                unread = await self._finish_second({**wanted, "since": oldest, "until": oldest}, page, sink)
                if dense is not None:
                    dense += unread
                elif unread:
                    gaps.append(oldest)
                until = oldest - 1
        return gaps, None

    async def _require_honest_page(self, wanted: Filter) -> None:
        """A stranger may have published those events as we read. The relay can then serve them together."""
        page = await self._query({**wanted, "limit": SMALLEST_HONEST_PAGE})
        if page.size < SMALLEST_HONEST_PAGE:
            raise Stalling("the relay gives a few events at a time, and always has older ones")

    async def _read_ids(self, ids: list[str], sink: Sink) -> set[str]:
        """The ids of all that the relay answered with. The sink gets only what was asked for."""

        async def keep_named(events: list[Event]) -> None:
            await sink([event for event in events if event.id in missing])

        missing, served = set(ids), set[str]()
        while missing:
            page = await self._query({"ids": sorted(missing), "limit": PAGE_LIMIT}, keep_named)
            found = {entry.id for entry in page.entries if entry.id}
            served |= found
            if found.isdisjoint(missing):
                break
            missing -= found
        return served

    async def _finish_second(self, second: Filter, page: Page, sink: Sink) -> list[Filter]:
        """Read the rest of a second that `page` began, and return the parts of it that may hold more."""
        if not await self._may_be_cut(second, page):
            return []
        for field in _SPLIT_FIELDS:
            values = second.get(field, [])
            if len(values) > 1:
                middle = len(values) // 2
                unread = await self._read_second({**second, field: values[:middle]}, sink)
                return unread + await self._read_second({**second, field: values[middle:]}, sink)
        await self._guess(second, page, sink)
        return [] if await self._is_all_there_is(second, page) else [second]

    async def _read_second(self, second: Filter, sink: Sink) -> list[Filter]:
        return await self._finish_second(second, await self.page(second, sink), sink)

    async def _guess(self, second: Filter, page: Page, sink: Sink) -> None:
        """With no list left to split, the authors on the page may still lead to more of their events."""
        authors = sorted({entry.pubkey for entry in page.entries if entry.pubkey})
        if "authors" not in second and 1 < len(authors) <= _MAX_GUESSES:
            for author in authors:
                await self.page({**second, "authors": [author]}, sink)

    async def _may_be_cut(self, second: Filter, page: Page) -> bool:
        """A page is whole if the relay has been seen to serve a larger one."""
        if page.size == 0:
            return False
        is_largest_yet = page.size >= self._largest_page
        if is_largest_yet and page.size < PAGE_LIMIT:  # Any events will do to show a larger page.
            await self._query({"kinds": _all_kinds(second), "limit": page.size + 1})
        return page.size >= self._largest_page

    async def _is_all_there_is(self, second: Filter, page: Page) -> bool:
        """A new relay may hold just this small page, and so can never show a larger one."""
        await self._query({"kinds": _all_kinds(second), "until": max(second["until"] - 1, 0), "limit": 1})
        return len(self._first_ids) <= page.size < SMALLEST_USUAL_PAGE

    async def _query(self, wanted: Filter, sink: Sink | None = None) -> Page:
        widened = {end: wanted[end] + by for end, by in self._widening.items() if wanted.get(end)}

        async def keep_wanted(events: list[Event]) -> None:
            if sink:
                await sink([event for event in events if event.created_at not in widened.values()])

        page = await self._connection.query(wanted | widened, keep_wanted if sink else None)
        dates = {entry.created_at for entry in page.entries}
        inclusive = [end for end, date in widened.items() if date in dates]
        if inclusive:
            self._widening = {end: by for end, by in self._widening.items() if end not in inclusive}
            return await self._query(wanted, sink)
        self._largest_page = min(max(self._largest_page, page.size), PAGE_LIMIT)
        if len(self._first_ids) < SMALLEST_USUAL_PAGE:
            self._first_ids.update(entry.id for entry in page.entries if entry.id)
        return page


def _all_kinds(wanted: Filter) -> list[int]:
    return sorted({*BROADCAST_KINDS, *wanted.get("kinds", ())})
