"""`arbiter gomoku review`: where games were won and lost, from files or from a relay."""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click

from arbiter.cli.file_arguments import read_files
from arbiter.cli.options import hex_id, json_option, option, relays_option
from arbiter.cli.paths import PATH_AS_TEXT
from arbiter.errors import ArbiterError
from arbiter.files import Contents, read_text
from arbiter.files.scanning import open_text
from arbiter.text import printable, progress
from engine import games, jsontext
from engine.events import is_hex32
from engine.gomoku.review.findings import as_text
from engine.gomoku.saved import BadGame, SavedGame, psq, saved_match, sgf

MAX_SAVED_CHARACTERS = 2**24
"""In an SGF or psq file, which is some 30,000 games."""
_RESULTS = {"first": "Black won", "second": "White won", "draw": "drawn", None: "no result"}


class _Game(NamedTuple):
    id: str
    saved: SavedGame


@click.command()
@click.argument("files", nargs=-1, type=PATH_AS_TEXT, metavar="[FILE]...")
@json_option
@option("--match", metavar="ID", callback=hex_id, help="Review only this match. With no FILE, fetch it.")
@relays_option
def review(files: Sequence[str], as_json: bool, match: str | None, relays: list[str]) -> None:
    """Show where games were won and lost.

    A FILE (- is standard input) is SGF, Piskvork's .psq, a folder of those, or anything that `arbiter
    verify` reads. With --json, each win comes with its proof. The exit status is 2 if a file or a game
    could not be used.
    """
    if not files and not match:
        raise click.UsageError("give a FILE, or --match ID to fetch a match from a relay")
    reader = _Reader(match)
    contents, all_read = read_files([each for name in files for each in _files_in(name)], reader.read)
    if match and not files:
        from arbiter.cli.fetching import fetch_game  # aiohttp is slow to load, and files do without it.

        contents.loose.events = fetch_game(relays, match)
    reader.take_matches(contents)
    if match and not reader.games:
        raise ArbiterError(
            f"no Gomoku match with the id or event {match} was found: check the id, and the FILE or --relay"
        )
    reports = _reports(reader.games, as_json)
    # On a terminal, the reports wait for the progress bar to go.
    for index, report in enumerate(list(reports) if sys.stdout.isatty() else reports):
        click.echo(report if as_json or not index else f"\n{report}")
    sys.exit(0 if all_read and not reader.has_failed else 2)


def _files_in(name: str) -> list[str]:
    """A folder's saved games, or else the name. `spar` saves each game twice, and SGF names the winner."""
    if name == "-" or not os.path.isdir(name):  # noqa: PTH112 - Path.is_dir raises if access is denied.
        return [name]
    paths = sorted(Path(name).glob("*"))
    by_stem = {path.stem: path for kind in (".psq", ".sgf") for path in paths if path.suffix.lower() == kind}
    return sorted(map(str, by_stem.values())) or [name]


class _Reader:
    """Gathers the games to review, and reports those that cannot be used."""

    def __init__(self, wanted: str | None) -> None:
        self._wanted = wanted
        self.games: list[_Game] = []
        self.has_failed = False

    def read(self, name: str) -> str | None:
        """Take a file of saved games, or else return its text, which should hold events."""
        suffix = name.lower()[-4:]
        text = _read_saved(name) if suffix in (".sgf", ".psq") else read_text(name)
        is_psq = suffix == ".psq" or psq.is_psq(text)
        if not (is_psq or suffix == ".sgf" or text.lstrip().startswith("(")):
            return text
        if len(text) > MAX_SAVED_CHARACTERS:
            raise ArbiterError(f"cannot read {name}: it is over 16 MiB; split it")
        try:
            found: Sequence[SavedGame | BadGame] = [psq.read(text)] if is_psq else sgf.read(text)
        except BadGame as error:
            found = [error]
        for number, game in enumerate(found, 1):
            place = f"{name}#{number}" if len(found) > 1 else name
            if isinstance(game, BadGame):
                self._fail(f"cannot use {place}: {game}")
            elif self._wanted in (None, game.name):
                self.games.append(_Game(game.name if is_hex32(game.name) else place, game))
        return None

    def take_matches(self, contents: Contents) -> None:
        used: set[str] = set()
        for batch in contents.batches:
            for game_ref, evidence in batch.evidence_by_game(None, int(time.time())):
                game_type, game_id = games.split_ref(game_ref)
                ids = {event.id for event in evidence.events}
                if not game_ref.startswith("gomoku/") or (self._wanted and self._wanted not in ids):
                    continue
                if verdict := game_type.verdict(game_id, evidence):
                    used |= ids
                    self.games.append(_Game(verdict.id, saved_match(verdict, "", "")))
        for name, events in contents.by_file.items():
            if not self._wanted and used.isdisjoint(event.id for event in events):
                self._fail(f"no Gomoku match was found in {name}: a match needs its signed challenge")

    def _fail(self, message: str) -> None:
        click.echo(f"Error: {printable(message)}", err=True)
        self.has_failed = True


def _read_saved(name: str) -> str:
    """Programs write the players' names in any encoding, and the moves in ASCII."""
    with open_text(name) as file:
        file.reconfigure(errors="replace")
        text = file.read(MAX_SAVED_CHARACTERS + 1)
    if "\0" in text:
        raise ArbiterError(f"cannot read {name}: it is not UTF-8 text; save it as UTF-8")
    return text


def _reports(found: list[_Game], as_json: bool) -> Iterator[str]:
    """In order. The search releases the GIL, so threads use every core."""
    with ThreadPoolExecutor(os.cpu_count()) as pool, progress("Reviewing", len(found)) as advance:
        try:
            for report in pool.map(partial(_report, as_json=as_json), found):
                advance(1)
                yield report
        finally:
            pool.shutdown(cancel_futures=True)


def _report(game: _Game, as_json: bool) -> str:
    from engine.gomoku.review import reviewer  # numba is slow to load, and the other commands do without it.

    saved = game.saved
    reviewed = reviewer.review(game.id, saved.moves, saved.result)
    if as_json:
        return jsontext.dumps(reviewed)
    players = f"{saved.black} (Black) against {saved.white} (White), " if saved.black and saved.white else ""
    heading = printable(f"{game.id}: {players}{len(saved.moves)} plies, {_RESULTS[saved.result]}")
    return "\n  ".join([heading, *as_text(reviewed, saved.moves)])
