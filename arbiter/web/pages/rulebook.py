"""The manual's pages of rules as HTML, with an anchor for each rule.

The files in `rules/` are symbolic links into `docs/`, so the rules have one source, and a wheel gets copies.
A rule is defined where its label begins a table row or a bold run-in heading: `| G7 |` or `**V1. `.
"""

import re
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt
from markupsafe import Markup, escape

RULE_LABEL = r"\b[A-Z][1-9][0-9]?\b"

_FOLDER = Path(__file__).parent / "rules"
_FILES = {"gomoku": "rules.md", "werewolf": "werewolf-rules.md", "ratings": "ratings.md"}
_DEFINITION = re.compile(rf"(<tr|<p)>(\n<td>|<strong>)({RULE_LABEL})(?=</td>|\. )")
_HEADING = re.compile(r"<(h[23])>(.*?)</\1>")
_TABLE = re.compile(r"<table>.*?</table>", re.S)
_LINK = re.compile(r'<a href="([\w-]+\.md)(#[\w-]+)?">(.*?)</a>', re.S)
_MARKUP_OR_LABEL = re.compile(rf"<(a|code)\b.*?</\1>|<[^>]*>|({RULE_LABEL})", re.S)


class Chapter(NamedTuple):
    title: str
    body: Markup


def path_of(label: str) -> str:
    """Such as `/rules/gomoku#G7`. A label that no page defines is our mistake, but must cost no page."""
    return _rule_paths().get(label, "/rules")


def is_rule(label: str) -> bool:
    return label in _rule_paths()


@cache
def chapters() -> dict[str, Chapter]:
    """By the name in their paths."""
    return {name: _chapter(_html(name)) for name in _FILES}


@cache
def _html(name: str) -> str:
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    return str(markdown.render((_FOLDER / _FILES[name]).read_text(encoding="utf-8")))


@cache
def _rule_paths() -> dict[str, str]:
    return {
        label: f"/rules/{name}#{label}" for name in _FILES for _, _, label in _DEFINITION.findall(_html(name))
    }


def _chapter(html: str) -> Chapter:
    title, _, html = html.removeprefix("<h1>").partition("</h1>")
    html = _DEFINITION.sub(r'\1 id="\3" class="rule">\2\3', html)
    html = _HEADING.sub(_anchored_heading, html)
    html = _LINK.sub(_link_on_site, html)
    html = _MARKUP_OR_LABEL.sub(_linked_label, html)
    html = _TABLE.sub(_labelled_table, html)
    return Chapter(Markup(title).unescape(), Markup(html))


def _labelled_table(found: re.Match[str]) -> str:
    """On a phone the cells stand under one another, so each carries its column's heading."""
    headings = cycle(Markup(heading).striptags() for heading in re.findall("<th>(.*?)</th>", found[0]))
    table = re.sub("<td>", lambda _: f'<td data-label="{escape(next(headings))}">', found[0])
    return f'<div class="card flush">{table}</div>'


def _anchored_heading(found: re.Match[str]) -> str:
    """With the anchor that GitHub gives it, which is what the manual's links use."""
    tag, words = found.groups()
    anchor = re.sub(r"[^\w -]", "", Markup(words).striptags().lower()).replace(" ", "-")
    return f'<{tag} id="{anchor}">{words}</{tag}>'


def _link_on_site(found: re.Match[str]) -> str:
    """A link to a page of the manual that we do not serve becomes plain words."""
    file, anchor, words = found.groups("")
    names = [name for name in _FILES if _FILES[name] == file]
    return f'<a href="/rules/{names[0]}{anchor}">{words}</a>' if names else words


def _linked_label(found: re.Match[str]) -> str:
    label = found[2]
    return f'<a href="{path_of(label)}">{label}</a>' if label and is_rule(label) else found[0]
