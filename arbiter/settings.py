"""What the operator chose. The supervisor hands this to each of its processes. It holds no secret key."""

import os
from pathlib import Path

import msgspec
from msgspec.structs import force_setattr

from arbiter.relay.pacing import SPACING_S
from engine.relay_urls import public_name
from workers.store import Policy

DEFAULT_PORT = 8080


def default_data() -> str:
    return str(Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "commons-arbiter")


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    data: str = ""
    database: str = ""
    """A URL. By default, the SQLite file in the data folder."""
    redis: str = ""
    relays: list[str] = []
    """Their public names. A whole URL that is given here moves to `secret_urls`."""
    secret_urls: dict[str, str] = {}
    sk_file: str = ""
    watcher_sk_file: str = ""
    workers: int = 2
    house: bool = False
    """Whether to run the resident bots."""
    house_niceness: int = 10
    """Not an option: only tests lower it, since on a busy machine the bots would hardly move."""
    policy: Policy = Policy()
    max_store_bytes: int | None = None
    """By default, a quarter of the disk."""
    anchors: dict[str, int] | None = None
    """By pubkey, its fixed rating. None leaves the stored ones."""

    host: str = "127.0.0.1"
    port: int = DEFAULT_PORT
    public_url: str | None = None
    rate_limit: int = 600
    """Requests a minute for each client, or 0 for no limit."""
    proxy_hops: int = 0
    """How many proxies in front of the API append to X-Forwarded-For."""

    dry_run: bool = False
    work_bits: int = 0
    """NIP-13 work for every event, whether or not a relay demands it."""
    max_work_bits: int = 24
    """The most work that we mine when a relay demands it."""
    name: str | None = None
    publish_ratings: bool = False

    log_format: str = "text"
    spacing_s: float = SPACING_S
    """Between two publishes on a relay."""
    prepared_bits: int = 20
    """Mined ahead for a ruling that is due at a known second. Not an option: only tests lower it."""
    max_unsent: int = 1000
    """Signed rulings that may wait for one dead relay, as each pass goes through them. Not an option."""
    max_pages: int = 1000
    """Of one read of a crowded game. Not an option: only tests lower it."""
    round_s: float = 120
    """Between catch-up reads of a relay."""

    def __post_init__(self) -> None:
        secret_urls = {public_name(url): url for url in self.relays if public_name(url) != url}
        force_setattr(self, "secret_urls", self.secret_urls | secret_urls)
        force_setattr(self, "relays", [public_name(url) for url in self.relays])

    def dialled_url(self, relay: str) -> str:
        """With its password or token, so it is for connecting and nothing else."""
        return self.secret_urls.get(relay, relay)

    @property
    def dialled_urls(self) -> list[str]:
        return [self.dialled_url(relay) for relay in self.relays]

    @property
    def local_url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}"
