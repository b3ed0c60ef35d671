"""What a visitor reads: no page or error speaks in the terms of our code."""

import re
from html import unescape

import pytest
from markupsafe import Markup
from yarl import URL

from arbiter.web import catalogue
from tests.arbiter.web.commons import page_of, play
from tests.support.matches import BLACK_WINS, START, Match, key

HTML = {"Accept": "text/html"}
NSEC = "nsec1" + "q" * 58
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


@pytest.mark.parametrize(
    ("path", "status", "detail"),
    [
        ("ratings/chess", 404, "`game` cannot be `chess`: give `gomoku` or `werewolf`"),
        ("feed?game=chess", 400, "`game` cannot be `chess`: give `gomoku` or `werewolf`"),
        ("matches?limit=0", 400, "`limit` cannot be `0`: give a whole number from 1 to 200"),
        ("matches?limit=", 400, "`limit` cannot be empty: give a whole number from 1 to 200"),
        ("matches?accepted=`yes`", 400, "`accepted` cannot be `'yes'`: give `true` or `false`"),
        ("matches?limit=1&limit=2", 400, "`limit` is given twice"),
        ("matches?player=Heron", 400, "`player` cannot be `Heron`: not an id or key: give 64 hex digits"),
        ("matches/12", 404, "`id` cannot be `12`: not an id or key: give 64 hex digits"),
        (f"werewolf/{'0' * 64}/Big", 404, "`id` cannot be `Big`: give a game id, of lower-case letters"),
        (f"feed?cursor={'x' * 401}", 400, f"`cursor` cannot be `{'x' * 20}…`: give text of at most 400"),
    ],
    ids=lambda value: str(value)[:24],
)
async def test_a_bad_parameter_is_named_with_what_was_given_and_what_is_allowed(client, path, status, detail):
    response = await client.get(f"/api/v1/{path}")
    assert response.status == status
    assert (await response.json(content_type=None))["detail"].startswith(f"the parameter {detail}")


async def test_every_parameter_with_a_limit_refuses_in_words(client):
    valid = {"game": "gomoku", "id": "0" * 64, "host": "0" * 64, "pubkey": key("Heron").pubkey}
    tried = set()
    for template, operations in catalogue.document()["paths"].items():
        for parameter in operations.get("get", {}).get("parameters", ()):
            name = parameter["name"]
            if parameter["in"] == "query":
                response = await client.get(template.format(**valid), params={name: "?" * 500})
                detail = (await response.json(content_type=None))["detail"]
                assert detail.startswith(f"the parameter `{name}` cannot be `???"), (template, detail)
                tried.add(name)
    assert {"limit", "since", "status", "player", "wait", "name"} <= tried


@pytest.mark.parametrize(
    "secret", [NSEC, f"my key {NSEC.upper()}", "ab" * 32, f"/{'ab' * 31}", "abandon " * 12]
)
async def test_an_error_never_repeats_what_may_be_a_secret_key(client, secret):
    for path in ("/matches", "/api/v1/matches"):
        response = await client.get(path, params={"status": secret}, headers=HTML)
        text = await response.text()
        assert response.status == 400
        assert "not repeated here" in text
        assert secret[-12:] not in text
        assert secret[:12] not in text


async def test_an_error_page_keeps_what_was_given_as_text(client):
    html = await (await client.get("/matches", params={"status": "<b>F3\0"}, headers=HTML)).text()
    assert "<code>status</code> cannot be <code>&lt;b&gt;F3\ufffd</code>: give <code>" in html
    assert jargon_in(html) == []
