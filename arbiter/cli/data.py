"""The commands that work on the whole record. They need no Redis, and the service may be running."""

import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from arbiter.cli import service_options as shared
from arbiter.cli.file_arguments import read_files
from arbiter.cli.options import option
from arbiter.cli.paths import PATH, PATH_AS_TEXT, UserPath
from arbiter.errors import ArbiterError
from arbiter.files import output
from arbiter.service import record, startup, transfer
from arbiter.text import printable, progress
from engine.evidence import DAY_S
from workers import ratings
from workers.backup import old_games
from workers.store import Store, archive, copying, judging, open_store, reviews, room, sqlite_url

_OUTPUT = UserPath(dir_okay=False, readable=False, allow_dash=True)


@click.command()
@click.argument("file", type=_OUTPUT)
@shared.store
def backup(file: str, **options: Any) -> None:
    """Copy the whole database to one SQLite file, as it is at one instant. The key is not in it."""
    with record.opened(shared.settings_from(options)) as store:
        _refuse_to_overwrite(store, file)
        with output.building(file) as path, progress("Copying", None) as advance:
            copying.back_up(store, path, advance)
    click.echo(printable(f"Backed up to {file}. Keep a copy of the key file too."), err=True)


@click.command()
@click.argument("file", type=PATH)
@shared.data
@shared.database
def restore(file: Path, **options: Any) -> None:
    """Fill a new database, of either kind, from a backup."""
    settings = shared.settings_from(options)
    startup.make_data_folder(Path(settings.data))
    with startup.store_errors(), TemporaryDirectory(prefix="restoring-", dir=settings.data) as folder:
        copy = Path(folder, file.name)  # Opening the backup of an earlier release would change it.
        try:
            with file.open("rb") as original, copy.open("wb") as copied:
                shutil.copyfileobj(original, copied)
        except OSError as error:
            raise ArbiterError(f"cannot copy {file} to {settings.data}: {error.strerror}") from None
        if not copying.is_backup(copy):
            raise ArbiterError(f"{file} is damaged, or is not a backup. `arbiter import` reads an export")
        with open_store(sqlite_url(copy)) as source, open_store(record.database_url(settings)) as store:
            with progress("Restoring", archive.count(source)) as advance:
                copying.restore(source, store, advance)
            click.echo(printable(f"Restored {archive.count(store)} events to {store.name}."))


@click.command()
@click.argument("file", type=_OUTPUT, default="-")
@shared.store
def export(file: str, **options: Any) -> None:
    """Write every event, when it was seen, and what we have signed, as JSON Lines. No secret is in it."""
    with record.opened(shared.settings_from(options)) as store, store.reading():
        _refuse_to_overwrite(store, file)
        with output.writing(file) as stream, progress("Exporting", archive.count(store)) as advance:
            stream.writelines(f"{line}\n".encode() for line in transfer.export_lines(store, advance))
        click.echo(f"Exported {archive.count(store)} events.", err=True)


def _refuse_to_overwrite(store: Store, file: str) -> None:
    if store.path and store.path.resolve() == Path(file).resolve():
        raise ArbiterError(f"{file} is the database itself: give another name")


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=PATH_AS_TEXT, metavar="FILE...")
@shared.store
def import_(files: Sequence[str], **options: Any) -> None:
    """Add an export, or any file of events, to the store. No event that the store holds is changed."""
    with record.opened(shared.settings_from(options), create=True) as store:
        for name in files:
            contents, readable = read_files([name])
            if not readable:
                raise SystemExit(2)
            with progress("Storing", sum(len(batch.events) for batch in contents.batches)) as advance:
                imported = transfer.import_contents(store, contents, advance)
            note = (
                "" if imported.with_seen else " It is not this arbiter's export, so none counts as witnessed."
            )
            click.echo(f"Read {imported.read} events from {name}, of which {imported.new} were new.{note}")
            if imported.unwitnessed:
                click.echo(
                    f"Warning: the store already held {imported.unwitnessed} of them without the time when "
                    "they were seen, and keeps them so. To restore those times, import into an empty store.",
                    err=True,
                )
        record.judge_and_rate(store)


@click.command()
@shared.store
def rebuild(**options: Any) -> None:
    """Remake the verdicts, lists, ratings and feed from the stored events."""
    with record.opened(shared.settings_from(options)) as store:
        with progress("Filing", archive.count(store)) as advance:
            archive.refile(store, time.time(), advance)
        reviews.forget_all(store)
        judging.judge_all_again(store, time.time())
        record.judge_and_rate(store)
        with progress("Rating", None):
            ratings.rebuild(store, time.time())
        click.echo(f"Rebuilt {judging.game_count(store)} games from {archive.count(store)} events.")


@click.command()
@option(
    "--older-than",
    "days",
    type=click.IntRange(7, 36_500),
    default=30,
    metavar="DAYS",
    help="Spare the games that are more recent.",
)
@option("--dry-run", is_flag=True, help="List the games, and delete nothing.")
@shared.store
def prune(days: int, dry_run: bool, **options: Any) -> None:
    """Delete the old games that are unrated and hold no ruling of ours, to make room."""
    with record.opened(shared.settings_from(options)) as store:
        old = old_games(store, time.time() - days * DAY_S, time.time())
        pruned, used_before = 0, room.usage(store).used_bytes
        for game_refs in room.prunable(store, old):
            if dry_run:
                click.echo("\n".join(map(printable, game_refs)))
            pruned += len(game_refs) if dry_run else room.prune(store, game_refs, old, time.time)
        if dry_run:
            click.echo(f"Without --dry-run, these {pruned} games would be deleted.", err=True)
        else:
            freed_mb = max(used_before - room.usage(store).used_bytes, 0) / 2**20
            click.echo(f"Deleted {pruned} games, which made room for {freed_mb:,.1f} MB.")
