"""What the whole site runs on, its limits, and how it refuses a request."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from arbiter.errors import ArbiterError
from arbiter.settings import Settings
from workers.queue import Queues
from workers.store import Store

MIB = 1024 * 1024


class Limits(NamedTuple):
    """Each API process counts for itself. The rate of requests is a setting."""

    page_bytes: int = MIB
    """Of verdicts, in one page of a list."""
    saved_games: int = 1000
    """In one download of a player's matches."""

    body_bytes: int = 4 * MIB
    all_bodies_bytes: int = 32 * MIB
    body_timeout_s: float = 60
    bodies_to_check: int = 8

    large_bundle_bytes: int = MIB
    large_bundles: int = 4
    bundle_wait_s: float = 20
    bundle_send_s: float = 120

    streams: int = 200
    streams_a_client: int = 20
    stream_send_s: float = 5

    waiting: int = 2000
    waiting_a_client: int = 50
    wait_s: float = 60
    inbox_poll_s: float = 0.2

    waiting_for_reviews: int = 16
    review_wait_s: float = 25

    live_page_shared_s: float = 1


@dataclass
class Site:
    store: Store
    settings: Settings
    clock: Callable[[], float]
    queues: Queues
    limits: Limits


class HttpError(ArbiterError):
    """A request that we do not answer, with its HTTP status. A plain ArbiterError is a 400."""

    def __init__(self, status: int, detail: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(detail)
        self.status, self.headers = status, headers or {}
