"""`arbiter verify`: judge games from files or from a relay, with no Redis."""

import asyncio
import sys
import time
from collections.abc import Sequence
from typing import Any

import click

from arbiter.cli.file_arguments import read_files
from arbiter.cli.gomoku import report as gomoku_report
from arbiter.cli.options import hex_id, json_option, option, relays_option
from arbiter.cli.werewolf import report as werewolf_report
from arbiter.errors import ArbiterError
from arbiter.text import printable
from engine import games, jsontext
from engine.events import MAX_DATE, Event
from engine.gomoku.pipeline import match_filters

_REPORTS: dict[str, Any] = {"gomoku": gomoku_report.report, "werewolf": werewolf_report.report}


@click.command()
@click.argument("files", nargs=-1, metavar="[FILE]...")
@json_option
@option("--now", type=click.IntRange(0, MAX_DATE), metavar="T", help="Judge as of this Unix time.")
@option("--match", metavar="ID", callback=hex_id, help="Judge only this match. With no FILE, fetch it.")
@relays_option
def verify(
    files: Sequence[str], as_json: bool, now: int | None, match: str | None, relays: list[str]
) -> None:
    """Judge every game in the files (- is standard input), or a match on a relay.

    A file holds events, relay frames, bundles or an export, as JSON or JSON Lines. The exit status is
    1 if a Werewolf game is failed or unverifiable, and 2 if a file is unreadable or has no game.
    """
    if not files and not match:
        raise click.UsageError("give a FILE, or --match ID to fetch a match from a relay")
    contents, all_read = read_files(files)
    if match and not files:
        contents.loose.events = asyncio.run(_fetch(relays, match))

    statuses: set[str] = set()
    unused_files = {name: {event.id for event in events} for name, events in contents.by_file.items()}
    for batch in contents.batches:
        for game_ref, evidence in batch.evidence_by_game(now, int(time.time())):
            game_type, game_id = games.split_key(game_ref)
            if match not in (None, game_id):
                continue
            verdict = game_type.verdict(game_id, evidence)
            if verdict:
                _show(verdict, as_json, is_first=not statuses)
                statuses.add(verdict.status)
                used = [event.id for event in evidence.events] if unused_files else []
                unused_files = {name: ids for name, ids in unused_files.items() if ids.isdisjoint(used)}

    if match and not statuses:
        raise ArbiterError(f"no Gomoku match {match} was found: check the id, and the FILE or --relay")
    if unused_files and not match:
        raise ArbiterError(
            f"no game was found in {', '.join(unused_files)}: a game needs its signed opening event"
        )
    if not all_read:
        sys.exit(2)
    sys.exit(1 if statuses & {"failed", "unverifiable"} else 0)


def _show(verdict: Any, as_json: bool, *, is_first: bool) -> None:
    if as_json:
        print(jsontext.dumps(verdict))
    else:
        report = _REPORTS.get(verdict.game, jsontext.dumps)  # A game type need not have a report.
        click.echo(("" if is_first else "\n") + report(verdict))


async def _fetch(urls: list[str], match: str) -> list[Event]:
    from arbiter.relay.pool import RelayPool  # aiohttp is slow to load, and files do without it.

    async with RelayPool(urls) as relays:
        events, failures = await relays.read(match_filters([match]))
    for url, reason in failures.items():
        click.echo(
            printable(f"Warning: {url} was not read completely ({reason}), so moves may be missing."),
            err=True,
        )
    return events
