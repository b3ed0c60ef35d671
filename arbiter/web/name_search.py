"""Players by part of a name. The index proposes them, and the name that we would show decides."""

from arbiter.web.context import RequestContext
from arbiter.web.list_pages import ListPage, ListQuery, cursor_at
from arbiter.web.people import People, Person
from engine.profiles import searchable
from workers.store import search_index

_MOST_READS = 5
"""Of the index for one page, which may therefore be short and still have a `next`."""


def people_named(context: RequestContext, text: str, asked: ListQuery) -> ListPage[Person]:
    wanted = searchable(text)
    list_name = f"players/{wanted}"
    after = asked.after_in(list_name)
    found: list[Person] = []
    if text and not wanted:
        return ListPage(found, None)
    for _ in range(_MOST_READS):
        entries = search_index.names_with(context.store, wanted, asked.limit + 1, after)
        people = People(context, (entry.pubkey for entry in entries))
        for entry in entries:
            person = people[entry.pubkey]
            if entry.is_first_match(searchable(person.name), wanted):
                if len(found) == asked.limit:
                    return ListPage(found, cursor_at(list_name, after))
                found.append(person)
            after = entry.text
        if len(entries) <= asked.limit:
            return ListPage(found, None)
    return ListPage(found, cursor_at(list_name, after))
