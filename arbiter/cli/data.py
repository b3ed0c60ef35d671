"""`arbiter export`, `import` and `rebuild`. They work whether the service is running or not."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click

from arbiter.cli import service_options as shared
from arbiter.cli.file_arguments import read_files
from arbiter.cli.paths import PATH_AS_TEXT, UserPath
from arbiter.errors import ArbiterError
from arbiter.files.output import writing
from arbiter.service import private_redis, startup, transfer
from arbiter.text import progress
from workers import backup, ratings
from workers.store import Store, archive, judging

store_options = shared.group(shared.data, shared.redis_or_private)


@contextmanager
def opened_store(data: str, redis: str | None, *, create: bool = False) -> Iterator[Store]:
    """The given Redis, the running service's, or the private one started for the occasion."""
    folder = Path(data)
    with ExitStack() as stack:
        if redis is None:
            if not create and not private_redis.exists(folder):
                raise ArbiterError(f"there is no store in {folder}: check --data, or give --redis")
            redis = stack.enter_context(startup.private_redis_url(folder))
        stack.enter_context(startup.store_errors(redis))
        startup.check_no_old_release_runs(redis)
        yield startup.open_store(redis)


@click.command()
@click.argument("file", type=UserPath(dir_okay=False, allow_dash=True), default="-")
@store_options
def export(file: str, data: str, redis: str | None) -> None:
    """Write every event, when it was seen, and what we have signed, as JSON Lines. No secret is in it."""
    with opened_store(data, redis) as store, writing(file) as output:
        with progress("Exporting", archive.count(store)) as advance:
            output.writelines(f"{line}\n".encode() for line in transfer.export_lines(store, advance))
        click.echo(f"Exported {archive.count(store)} events.", err=True)


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=PATH_AS_TEXT, metavar="FILE...")
@store_options
def import_(files: Sequence[str], data: str, redis: str | None) -> None:
    """Add an export, or any file of events, to the store. No event that the store holds is changed."""
    with opened_store(data, redis, create=True) as store:
        for name in files:
            contents, readable = read_files([name])
            if not readable:
                raise SystemExit(2)
            with progress("Storing", sum(len(batch.events) for batch in contents.batches)) as advance:
                imported = transfer.import_contents(store, contents, advance)
            _judge(store)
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
        with progress("Rating", None):
            backup.rate_waiting(store, time.time)


@click.command()
@store_options
def rebuild(data: str, redis: str | None) -> None:
    """Remake the verdicts, lists, ratings and feed from the stored events."""
    with opened_store(data, redis) as store:
        with progress("Filing", archive.count(store)) as advance:
            backup.refile(store, time.time(), advance)
        backup.forget_verdicts(store, time.time())
        _judge(store)
        with progress("Rating", None):
            ratings.rebuild(store, time.time())
        click.echo(f"Rebuilt {store.game_count()} games from {archive.count(store)} events.")


def _judge(store: Store) -> None:
    with progress("Judging", judging.due_count(store, time.time())) as advance:
        backup.judge_waiting(store, time.time, advance)
