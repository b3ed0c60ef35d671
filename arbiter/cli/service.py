"""`arbiter serve`, and its parts as commands of their own."""

import os
import signal
from typing import Any

import click
from msgspec.structs import replace

from arbiter.cli import service_options as shared
from arbiter.cli.options import option, pace_option, relays_option
from arbiter.cli.paths import PATH_AS_TEXT
from arbiter.keys import Key
from arbiter.service import logs, record, roles, startup, supervisor
from arbiter.settings import Settings
from workers import jobs
from workers.store import open_store


@click.command()
@shared.relays_or_own
@shared.serving
@shared.public_url
@shared.store
@option(
    "--workers",
    type=click.IntRange(1, 64),
    metavar="N",
    default=2,
    help="RQ workers. One is kept for disputes alone, so there are at least two.",
)
@option(
    "--sk-file",
    type=PATH_AS_TEXT,
    metavar="FILE",
    help="The arbiter's key, made if it is missing.  [default: DIR/key.json]",
)
@shared.watcher_sk_file
@shared.max_store
@shared.judging
@shared.publishing
@option("--house", is_flag=True, help="Run the resident Gomoku bots, against which ratings are proven.")
@shared.log_format
@pace_option
def serve(**options: Any) -> None:
    """Watch the relays, rule on disputes and serve the pages."""
    if options["house"] and options["dry_run"]:
        raise click.UsageError("the resident bots publish, so --house cannot go with --dry-run")
    supervisor.serve(shared.settings_from(options))


@click.command()
@shared.shared_store
@relays_option
@shared.watcher_sk_file
@shared.max_store
@shared.judging
@shared.log_format
def watcher(**options: Any) -> None:
    """Run only the watcher, which also queues the jobs."""
    settings = _begin("watcher", options)
    with startup.store_errors(), open_store(settings.database) as store:
        startup.share_settings(store, settings)
    roles.run_watcher(settings)


@click.command()
@shared.shared_store
@option("--disputes-only", is_flag=True, help="Take no other jobs, so that a dispute never waits.")
@shared.log_format
def worker(disputes_only: bool, **options: Any) -> None:
    """Run only a worker. It needs no key."""
    settings = _begin("worker", options)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))  # RQ would catch an exception, and carry on.
    jobs.warm_up()
    roles.run_worker(settings, disputes_only=disputes_only)


@click.command()
@shared.shared_store
@relays_option
@option("--sk-file", type=PATH_AS_TEXT, metavar="FILE", required=True, help="The arbiter's key.")
@shared.public_url
@shared.publishing
@shared.log_format
def publisher(**options: Any) -> None:
    """Run only the publisher."""
    settings = _begin("publisher", options)
    with startup.store_errors(), open_store(settings.database) as store:
        store.claim_for(Key.load(settings.sk_file).pubkey)
        startup.note_sources(store, settings)
    roles.run_publisher(settings)


@click.command()
@shared.shared_store
@shared.serving
@shared.public_url
@shared.log_format
def api(**options: Any) -> None:
    """Run only the API and the pages."""
    settings = _begin("api", options)
    with startup.listen(settings.host, settings.port) as listener:
        settings = replace(settings, port=listener.getsockname()[1])
        print(f"URL      {settings.local_url}", flush=True)
        roles.run_api(settings, listener)


def _begin(role: str, options: dict[str, Any]) -> Settings:
    settings = shared.settings_from(options)
    logs.configure(role, settings.log_format)
    with startup.store_errors():
        url = record.find_database(settings)
    record.join_service(settings, url)
    return replace(settings, database=url)
