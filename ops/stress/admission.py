"""Many seeds of the property test in tests/admission, shared among the cores."""

import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import click

from arbiter.text import progress
from tests.admission.trial import run_trial
from tests.support.redis_server import redis_server
from workers.store import Store

_SEEDS_A_TASK = 500


def _run(seeds: range) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    with redis_server() as url:
        store = Store(url)
        for seed in seeds:
            try:
                outcomes[run_trial(store, seed)] += 1
            except AssertionError as error:
                outcomes["failed"] += 1
                print(f"seed {seed}: {error}", flush=True)
    return outcomes


@click.command()
@click.option("--seeds", default=100_000, show_default=True, help="How many.")
@click.option("--first", default=0, show_default=True, help="The first seed.")
@click.option("--jobs", default=os.cpu_count(), help="Processes.  [default: one for each core]")
def main(seeds: int, first: int, jobs: int) -> None:
    """Play cheats and strangers against the store, and compare each ruling with the judge on everything."""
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
