"""Many seeds of the store's property test, shared among the cores."""

import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from arbiter.text import progress
from tests.workers.store.trial import run_trial
from workers.store import open_store, sqlite_url

_SEEDS_A_TASK = 500


def _run(seeds: range) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    with TemporaryDirectory() as folder, open_store(sqlite_url(Path(folder) / "arbiter.db")) as store:
        for seed in seeds:
            try:
                outcomes[run_trial(store, seed)] += 1
            except AssertionError as error:
                outcomes["failed"] += 1
                print(f"seed {seed}: {error}", flush=True)
    return outcomes


@click.command()
@click.option("--seeds", default=10_000, show_default=True, help="How many.")
@click.option("--first", default=0, show_default=True, help="The first seed.")
@click.option("--jobs", default=os.cpu_count(), help="Processes.  [default: one for each core]")
def main(seeds: int, first: int, jobs: int) -> None:
    """Play cheats and strangers against the store, and compare each verdict with the judge on everything."""
    every_seed = range(first, first + seeds)
    parts = [every_seed[start : start + _SEEDS_A_TASK] for start in range(0, seeds, _SEEDS_A_TASK)]
    total: Counter[str] = Counter()
    with ProcessPoolExecutor(jobs) as pool, progress("Trying", seeds) as advance:
        for outcomes in pool.map(_run, parts):
            total += outcomes
            advance(outcomes.total())
    print(f"{seeds} seeds: " + ", ".join(f"{count} {outcome}" for outcome, count in total.most_common()))
    sys.exit(total["failed"] > 0)


if __name__ == "__main__":
    main()
