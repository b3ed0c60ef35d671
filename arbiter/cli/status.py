"""`arbiter status`."""

import sys
import time
from pathlib import Path

import click

from arbiter.cli.data import store_options
from arbiter.cli.options import json_option
from arbiter.errors import ArbiterError
from arbiter.nostr.nip19 import npub
from arbiter.service import private_redis, startup
from arbiter.text import printable
from engine import jsontext
from workers import health
from workers.health import Health, diagnosis
from workers.health.state import ServiceProblem
from workers.queue import Queues
from workers.store import Store, Unreachable


@click.command()
@store_options
@json_option
def status(data: str, redis: str | None, as_json: bool) -> None:
    """Say whether rulings are going out on time, and what is wrong. Exits with 1 unless all is well."""
    if redis is None and not private_redis.exists(Path(data)):
        raise ArbiterError(f"there is no store in {data}: check --data, or give --redis")
    url = redis or private_redis.url(Path(data))
    with startup.store_errors(url), Store(url) as store:
        try:
            store.check_usable()
            state = health.check(store, Queues(store), time.time())
        except Unreachable as error:
            problem = diagnosis.not_running(str(error))
            brief = {"level": problem.level, "summary": problem.what, "problems": [problem], "ready": False}
            _print([jsontext.dumps(brief)] if as_json else _problem_lines(problem))
            sys.exit(1)
    _print([jsontext.dumps(state)] if as_json else _lines(state))
    sys.exit(state.level != "ok")


def _lines(state: Health) -> list[str]:
    store = state.store
    budget = f" of {store.max_bytes / 2**20:,.0f}" if store.max_bytes else ""
    lines = [
        state.summary,
        f"Arbiter  {npub(state.pubkey) if state.pubkey else 'no key yet'}",
        f"Rulings  {state.rulings_due} due, {state.rulings_unsent} not yet on every relay, "
        f"{state.rulings_withheld} withheld",
        *(f"Relay    {relay.url} is {relay.status.replace('-', ' ')}" for relay in state.relays),
        f"Store    {store.used_bytes / 2**20:,.1f}{budget} MB in use",
    ]
    for problem in state.problems:
        lines += ["", *_problem_lines(problem)]
    return lines


def _problem_lines(problem: ServiceProblem) -> list[str]:
    quote = [f'  "{problem.quote}"'] if problem.quote else []
    return [problem.what, *quote, f"  {problem.effect}", f"  {problem.advice}"]


def _print(lines: list[str]) -> None:
    click.echo("\n".join(map(printable, lines)))
