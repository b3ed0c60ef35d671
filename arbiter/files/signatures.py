"""Checking the ids and signatures of many events. coincurve releases the GIL, so threads share the work."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from arbiter.files.batch import Batch
from engine.events import BadEvent, Event, verify

_CHUNK = 500


def drop_forged(batches: Sequence[Batch], on_progress: Callable[[int], None], threads: int) -> list[BadEvent]:
    """Leave only the genuine events in each batch, and say what was wrong with each of the others."""
    chunks = [
        (batch, batch.events[at : at + _CHUNK])
        for batch in batches
        for at in range(0, len(batch.events), _CHUNK)
    ]
    for batch in batches:
        batch.events = []
    forgeries: list[BadEvent] = []
    with ThreadPoolExecutor(threads) as pool:
        try:
            checked = pool.map(_check, (events for _, events in chunks))
            for (batch, events), (genuine, errors) in zip(chunks, checked, strict=True):
                batch.events += genuine
                forgeries += errors
                on_progress(len(events))
        finally:
            pool.shutdown(cancel_futures=True)
    return forgeries


def _check(events: Sequence[Event]) -> tuple[list[Event], list[BadEvent]]:
    genuine, errors = [], []
    for event in events:
        try:
            verify(event)
            genuine.append(event)
        except BadEvent as error:
            errors.append(error.with_traceback(None))
    return genuine, errors
