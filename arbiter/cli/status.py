"""`arbiter status`."""

import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from arbiter.cli import service_options as shared
from arbiter.cli.options import json_option
from arbiter.errors import ArbiterError
from arbiter.nostr.nip19 import npub
from arbiter.service import private_redis, record, startup
from arbiter.text import printable
from engine import jsontext
from workers import claims, health
from workers.bus import Bus, BusLost
from workers.health import Health
from workers.health.state import ServiceProblem
from workers.queue import Queues
from workers.store import open_store


@click.command()
@shared.store
@json_option
def status(as_json: bool, **options: Any) -> None:
    """Say whether rulings are going out on time, and what is wrong. Exits with 1 unless all is well."""
    settings = shared.settings_from(options)
    with startup.store_errors(), Bus(settings.redis or private_redis.url(Path(settings.data))) as bus:
        url = record.find_database(settings)
        if not record.exists(url):
            if record.has_old_store(settings):
                raise ArbiterError("this is the store of a release before 2.0: `arbiter serve` converts it")
            raise record.no_store(url)
        with open_store(url) as store:
            with suppress(BusLost):
                claims.check_claim(store, claims.claim_on(bus))
            state = health.check(store, Queues(store, bus), time.time())
    lines = [jsontext.dumps(state)] if as_json else _lines(state)
    click.echo("\n".join(map(printable, lines)))
    sys.exit(state.level != "ok")


def _lines(state: Health) -> list[str]:
    store = state.store
    budget = f" of {store.max_bytes / 2**20:,.0f}" if store.max_bytes else ""
    why_unread = "not read while the store is full" if store.status == "full" else None
    lines = [
        state.summary,
        f"Arbiter  {npub(state.pubkey) if state.pubkey else 'no key yet'}",
        f"Rulings  {state.rulings_due} due, {state.rulings_unsent} not yet on every relay, "
        f"{state.rulings_withheld} withheld",
        *(
            f"Relay    {relay.url} is {why_unread or relay.status.replace('-', ' ')}"
            for relay in state.relays
        ),
        f"Store    {store.used_bytes / 2**20:,.1f}{budget} MB in use",
    ]
    for problem in state.problems:
        lines += ["", *_problem_lines(problem)]
    return lines


def _problem_lines(problem: ServiceProblem) -> list[str]:
    quote = [f'  "{problem.quote}"'] if problem.quote else []
    return [problem.what, *quote, f"  {problem.effect}", f"  {problem.advice}"]
