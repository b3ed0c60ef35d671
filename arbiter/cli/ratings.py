"""`arbiter ratings`: a ladder recomputed from files, with no service."""

import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

import click

from arbiter.cli.file_arguments import read_files
from arbiter.cli.options import anchor_option, hex_id, json_option, option
from arbiter.cli.paths import PATH_AS_TEXT
from arbiter.files import Batch
from arbiter.nostr.nip19 import npub
from engine import games, jsontext
from engine.events import MAX_DATE
from engine.evidence import Evidence
from engine.game import signers_in
from engine.ratings.ladder import ranking_of
from engine.ratings.standing import MIN_GAMES, MIN_OPPONENTS, Rating


@click.command()
@click.argument("files", nargs=-1, required=True, type=PATH_AS_TEXT, metavar="FILE...")
@json_option
@option("--game", required=True, type=click.Choice(list(games.GAMES)), help="The ladder to compute.")
@option("--now", type=click.IntRange(0, MAX_DATE), metavar="T", help="Judge as of this Unix time.")
@option(
    "--list-host",
    "listed_hosts",
    multiple=True,
    metavar="KEY",
    callback=hex_id,
    help="Rate this Werewolf host's games without proof of work. Repeatable.",
)
@anchor_option
def ratings(
    files: Sequence[str],
    as_json: bool,
    game: str,
    now: int | None,
    listed_hosts: list[str],
    anchors: dict[str, int] | None,
) -> None:
    """Recompute a ladder from the games in the files (- is standard input).

    From an export, this gives exactly the service's ladder. Ratings are for fun and never affect credit.
    """
    contents, all_read = read_files(files)
    if not all_read:
        sys.exit(2)  # A ladder from some of the files would look right and be wrong.
    for batch in contents.batches:
        batch.terms.listed_hosts = [*batch.terms.listed_hosts, *listed_hosts]
    rules = games.GAMES[game].RATING.RULES
    if anchors is None and contents.export:
        anchors = contents.export.anchors
    losses = contents.export.losses if contents.export else {}
    ranking = ranking_of(rules, _verdicts(contents.batches, losses, game, now), contents.hidden, anchors)
    if not ranking:
        click.echo(f"No rated {game} game was found.", err=True)
    for line in map(jsontext.dumps, ranking) if as_json else _lines(ranking):
        print(line)


def _verdicts(
    batches: list[Batch], losses: Mapping[str, Iterable[str]], game: str, now: int | None
) -> Iterator[object]:
    """One for each game. Where several bundles hold it, the fullest counts, and then the latest."""
    fullest: dict[str, Evidence] = {}
    for batch in batches:
        for game_ref, evidence in batch.evidence_by_game(now, int(time.time())):
            if game_ref.startswith(f"{game}/"):
                fullest[game_ref] = (
                    max(fullest[game_ref], evidence, key=_fullness) if game_ref in fullest else evidence
                )
    for game_ref, evidence in fullest.items():
        rules, game_id = games.split_ref(game_ref)
        verdict = rules.verdict(game_id, evidence)
        if verdict:
            yield rules.for_store(verdict, is_cut=False, unread=signers_in(losses.get(game_ref, ())))


def _fullness(evidence: Evidence) -> tuple[int, int, int]:
    return len({event.id for event in evidence.events}), len(evidence.seen), evidence.now


def _lines(ranking: list[Rating]) -> Iterator[str]:
    proven = sorted((row for row in ranking if row.proven_rank), key=lambda row: row.proven_rank or 0)
    if proven:
        yield "Rank  Proven  Games   Won  Drawn   Lost  Player"
        yield from (_line(row.proven_rank, row.proven, row) for row in proven)
        yield ""
    if ranking:
        yield "Rank  Rating  Games   Won  Drawn   Lost  Player"
    for provisional, rows in groupby(ranking, lambda row: row.provisional):
        if provisional:
            yield f"Provisional, until {MIN_GAMES} games and {MIN_OPPONENTS} different opponents:"
        yield from (_line(row.rank, row.rating, row) for row in rows)


def _line(rank: int | None, rating: int | None, row: Rating) -> str:
    record = f"{row.games:5}  {row.wins:4}  {row.draws:5}  {row.losses:5}"
    return f"{rank or '':>4}  {rating:6}  {record}  {npub(row.pubkey)}"
