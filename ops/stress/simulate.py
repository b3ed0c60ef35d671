"""Many seeds of a simulation in tests/simulation, shared among the cores."""

import logging
import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from arbiter.text import progress
from tests.simulation import forks, outages
from tests.support import postgres
from workers.store import coverage, open_store, sqlite_url

_SEEDS_A_TASK = 20


def _with_outages(seed: int, server: postgres.Cluster | None) -> Counter[str]:
    with TemporaryDirectory() as folder:
        url = server.new_database() if server else sqlite_url(Path(folder) / "arbiter.db")
        with open_store(url) as store:
            return Counter(rulings=outages.simulate(store, seed))


def _run(name: str, without_coverage: bool, seeds: range) -> Counter[str]:
    logging.disable()
    if without_coverage:
        coverage.is_covered = lambda *_: True
    counts: Counter[str] = Counter()
    with postgres.cluster() if name == "outages" and postgres.is_chosen() else nullcontext() as server:
        for seed in seeds:
            try:
                counts += (
                    _with_outages(seed, server) if name == "outages" else Counter([forks.simulate(seed)])
                )
            except AssertionError as error:
                counts["failed"] += 1
                print(f"seed {seed}: {error}", flush=True)
    return counts


@click.command()
@click.argument("name", type=click.Choice(["outages", "forks"]), default="outages")
@click.option("--seeds", default=1000, show_default=True, help="How many.")
@click.option("--first", default=0, show_default=True, help="The first seed.")
@click.option("--jobs", default=os.cpu_count(), help="Processes.  [default: one for each core]")
@click.option("--without-coverage", is_flag=True, help="Remove the coverage check, to see `outages` fail.")
def main(name: str, seeds: int, first: int, jobs: int, without_coverage: bool) -> None:
    """Run seeded faults on a controlled clock.

    `outages` drives the watcher, the jobs and the publisher. `forks` sets a cheat on a real client.
    """
    every_seed = range(first, first + seeds)
    parts = [every_seed[start : start + _SEEDS_A_TASK] for start in range(0, seeds, _SEEDS_A_TASK)]
    total: Counter[str] = Counter()
    with ProcessPoolExecutor(jobs) as pool, progress("Simulating", seeds) as advance:
        for part, counts in zip(parts, pool.map(partial(_run, name, without_coverage), parts), strict=True):
            total += counts
            advance(len(part))
    print(f"{seeds} seeds: " + ", ".join(f"{count} {what}" for what, count in total.most_common()))
    sys.exit(total["failed"] > 0)


if __name__ == "__main__":
    main()
