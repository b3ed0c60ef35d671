"""What a visitor reads: no page or error speaks in the terms of our code."""

import re
from html import unescape

from markupsafe import Markup
from yarl import URL

from tests.arbiter.web.commons import page_of, play
from tests.support.matches import BLACK_WINS, START, Match, key

HTML = {"Accept": "text/html"}
JARGON = re.compile(
    r"\b[EFGVW][1-9][0-9]?\b"  # A rule's label, which should be a link.
    r"|(?<!…)\b[0-9][0-9,.]* ?s\b"  # A shortened npub may end in `…798s`.
    r"|`|\$\.|Invalid enum|Expected "
    r"|\b(?:None(?![.-])|True|False|Warm|Sweep)\b"
)


def jargon_in(html):
    """Code and links to rules may say anything."""
    html = re.sub(r'<(head|code|pre)\b.*?</\1>|<a class="cited".*?</a>', " ", html, flags=re.S)
    words = Markup(html).striptags()
    return [words[max(found.start() - 40, 0) : found.end() + 20] for found in JARGON.finditer(words)]


def test_the_check_knows_jargon():
    for text in ("Not rated (F3).", "18345 s", "Invalid enum value 'x'", "at $.game", "Sweep", "a `ply` tag"):
        assert jargon_in(f"<p>{text}</p>"), text


async def test_no_page_has_jargon_or_a_broken_link(world, store, client):
    too_short = Match(BLACK_WINS[:2], START, key("Heron"), key("Quill"))
    too_short.resign(too_short.white)
    play(store, too_short)
    unvisited, visited, found = ["/", "/search?q=n", "/search?q=npub1"], set(), {}
    while unvisited:
        url = URL(unvisited.pop())
        # One value of each set of parameters stands for the others.
        kind = (url.path, *sorted(url.query))
        if kind in visited or url.path.startswith(("/api/", "/rules")):
            continue
        visited.add(kind)
        response = await client.get(url, headers=HTML)
        assert response.status == 200 or url.path == "/search", url
        if response.content_type == "text/html":
            html = await response.text()
            unvisited += [unescape(link) for link in re.findall(r'<a [^>]*href="(/[^"#]*)', html)]
            found[str(url)] = jargon_in(html)
    assert {"/api", "/status", f"/matches/{too_short.id}"} <= set(found)
    assert {path: words for path, words in found.items() if words} == {}
    assert any(path.endswith(page_of(world.failed).rpartition("/")[2]) for path in found)


async def test_an_error_page_keeps_what_was_given_as_text(client):
    html = await (await client.get("/matches", params={"status": "<b>F3\0"}, headers=HTML)).text()
    assert "<code>status</code> cannot be <code>&lt;b&gt;F3\ufffd</code>: give <code>" in html
    assert jargon_in(html) == []
