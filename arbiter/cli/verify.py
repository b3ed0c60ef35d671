"""`arbiter verify`: judge games from files or from a relay, with no Redis."""

import sys
import time
from collections.abc import Sequence
from typing import Any

import click

from arbiter.cli import ruling_report
from arbiter.cli.file_arguments import read_files
from arbiter.cli.gomoku import report as gomoku_report
from arbiter.cli.options import hex_id, json_option, option, relays_option
from arbiter.cli.paths import PATH_AS_TEXT
from arbiter.cli.werewolf import report as werewolf_report
from arbiter.errors import ArbiterError
from arbiter.files import Batch
from engine import games, jsontext
from engine.events import MAX_DATE
from engine.evidence import DAY_S, Evidence
from engine.gomoku.checking import check_match
from engine.gomoku.verdict import Verdict as GomokuVerdict
from engine.werewolf.protocol import is_game_id

_REPORTS: dict[str, Any] = {"gomoku": gomoku_report.report, "werewolf": werewolf_report.report}
_BECH32_STARTS = ("nostr:", "note1", "nevent1", "npub1", "nprofile1", "nsec1")


def _event_or_game_id(context: click.Context, parameter: click.Parameter, text: str | None) -> Any:
    """A host chooses a Werewolf game's id, so only what starts like an event's id has to be one."""
    if text is None:
        return None
    text = text.strip()
    if is_game_id(text) and not text.lower().startswith(_BECH32_STARTS):
        return text
    return hex_id(context, parameter, text)


@click.command()
@click.argument("files", nargs=-1, type=PATH_AS_TEXT, metavar="[FILE]...")
@json_option
@option("--now", type=click.IntRange(0, MAX_DATE), metavar="T", help="Judge as of this Unix time.")
@option(
    "--match",
    metavar="ID",
    callback=_event_or_game_id,
    help="Judge only the game with this id or this event. With no FILE, fetch it.",
)
@option(
    "--trust",
    multiple=True,
    metavar="KEY",
    callback=hex_id,
    help="Believe this arbiter's signed word on when each event was seen. Repeatable.",
)
@option(
    "--dispute-wait",
    "dispute_wait_s",
    type=click.IntRange(0, DAY_S),
    metavar="SECONDS",
    help=f"The wait before a ruling is due, where no file gives it.  [default: {DAY_S}]",
)
@relays_option
def verify(
    files: Sequence[str],
    as_json: bool,
    now: int | None,
    match: str | None,
    trust: list[str],
    dispute_wait_s: int | None,
    relays: list[str],
) -> None:
    """Judge every game in the files (- is standard input), or one game on a relay.

    A file holds events, relay frames, bundles or an export, as JSON or JSON Lines. The exit status is
    1 if a Werewolf game is failed or unverifiable, and 2 if a file is unreadable or has no game.
    """
    if not files and not match:
        raise click.UsageError("give a FILE, or --match ID to fetch a game from a relay")
    contents, all_read = read_files(files)
    if match and not files:
        from arbiter.cli.fetching import fetch_game  # aiohttp is slow to load, and files do without it.

        contents.loose.events = fetch_game(relays, match)
    if dispute_wait_s is not None and not contents.export:
        contents.loose.terms.dispute_wait_s = dispute_wait_s
    choice = _GameChoice(match, contents.batches)

    statuses: set[str] = set()
    unused_files = {name: {event.id for event in events} for name, events in contents.by_file.items()}
    for batch in contents.batches:
        for game_ref, evidence in batch.evidence_by_game(now, int(time.time())):
            game_type, game_id = games.split_ref(game_ref)
            verdict = game_type.verdict(game_id, evidence) if choice.takes(game_id, evidence) else None
            if verdict:
                if statuses and not as_json:
                    click.echo()
                _show(verdict, evidence, trust, as_json)
                statuses.add(verdict.status)
                used = [event.id for event in evidence.events] if unused_files else []
                unused_files = {name: ids for name, ids in unused_files.items() if ids.isdisjoint(used)}

    if match and not statuses:
        raise ArbiterError(
            f"no game with the id or event {match} was found: check the id, and the FILE or --relay"
        )
    if unused_files and not match:
        raise ArbiterError(
            f"no game was found in {', '.join(unused_files)}: a game needs its signed opening event"
        )
    if not all_read:
        sys.exit(2)
    sys.exit(1 if statuses & {"failed", "unverifiable"} else 0)


class _GameChoice:
    """The games that `--match` asks for.

    An event's id comes before a game's, or a stranger could host a Werewolf game under a match's id.
    """

    def __init__(self, wanted: str | None, batches: list[Batch]) -> None:
        self._wanted = wanted
        events = (event for batch in batches for event in batch.events)
        self._is_event = wanted is not None and any(event.id == wanted for event in events)

    def takes(self, game_id: str, evidence: Evidence) -> bool:
        if self._is_event:
            return any(event.id == self._wanted for event in evidence.events)
        return self._wanted in (None, game_id.rpartition("/")[2])


def _show(verdict: Any, evidence: Evidence, trust: list[str], as_json: bool) -> None:
    statements, notes, warnings = [], [], []
    if isinstance(verdict, GomokuVerdict):
        checked = check_match(verdict, evidence, trust)
        verdict = checked.verdict
        statements = [] if as_json else ruling_report.statements(verdict)
        notes, warnings = ruling_report.notes(checked, trust), ruling_report.warnings(checked)
    if as_json:
        print(jsontext.dumps(verdict))
        warnings = [f"Match {verdict.id}: {note}" for note in notes] + warnings
    else:
        report = _REPORTS.get(verdict.game, jsontext.dumps)  # A game type need not have a report.
        click.echo("\n\n".join([report(verdict), *statements, *notes]))
    for warning in warnings:
        click.echo(warning, err=True)
