"""Finding games and hosts on the relays."""

import time
from collections.abc import Sequence

from arbiter.errors import ArbiterError
from arbiter.relay.pool import RelayPool
from engine import games
from engine.events import Event
from engine.evidence import Evidence
from engine.werewolf import pipeline
from engine.werewolf.judge import judge
from engine.werewolf.protocol import ANNOUNCEMENT, MAX_ID_LENGTH, SIGN_UP, is_game_id, proves_l1
from engine.werewolf.verdict import Verdict

_LIST_PAGES = 20


class NoSuchGame(ArbiterError):
    """No host has announced a game under this id."""


def checked_id(game_id: str) -> str:
    if not is_game_id(game_id):
        raise ArbiterError(
            f"not a game id: use up to {MAX_ID_LENGTH} of a-z, 0-9 and -, and start with a letter or digit"
        )
    return game_id


async def announcements(pool: RelayPool, game_id: str) -> list[Event]:
    return (await pool.read([{"kinds": [ANNOUNCEMENT], "#g": [game_id]}])).events


async def require_unused(pool: RelayPool, game_id: str, ours: Sequence[Event]) -> None:
    """Sign-ups and votes name no host, so two games with one id would share them."""
    if any(event not in ours for event in await announcements(pool, game_id)):
        raise ArbiterError(f"the id {game_id} has been used on these relays: choose another")


async def find_host(pool: RelayPool, game_id: str, preferred: str) -> str:
    """The one host that has a game with this id, or `preferred` if it is among several."""
    hosts = []
    for game_ref, _ in games.group_by_game(await announcements(pool, game_id)):
        _game_type, host, opened_id = game_ref.split("/")
        if opened_id == game_id:
            hosts.append(host)
    if preferred in hosts:
        return preferred
    hosts.sort()
    if not hosts:
        raise NoSuchGame(
            f"these relays have no game {game_id}: see `arbiter werewolf list`, and check --relay"
        )
    if len(hosts) > 1:
        raise ArbiterError(
            f"{len(hosts)} hosts use the id {game_id}: name one with --host ({', '.join(hosts[:5])})"
        )
    return hosts[0]


async def l1_proof(pool: RelayPool, host: str) -> Event | None:
    """V8, searched as far back as an arbiter searches."""
    found = await pool.read(pipeline.work_filters([host]), pipeline.WORK_PAGES)
    return next((event for event in found.events if event.pubkey == host and proves_l1(event)), None)


async def unfinished_games(pool: RelayPool, limit: int) -> list[Verdict]:
    """Those that are open or being played, newest first."""
    now = int(time.time())
    announced = (await pool.read([{"kinds": [ANNOUNCEMENT]}], _LIST_PAGES)).events
    found = []
    for game_ref, events in games.group_by_game(event for event in announced if event.kind == ANNOUNCEMENT):
        _, host_and_id = games.split_ref(game_ref)
        verdict = pipeline.verdict(host_and_id, Evidence(events, now))
        if verdict and verdict.status in ("open", "playing"):
            found.append((verdict, events))
    found = sorted(found, key=lambda pair: (-pair[0].opened_at, pair[0].id))[:limit]
    if not found:
        return []
    more = (await pool.read([{"kinds": [SIGN_UP], "#g": sorted({game.id for game, _ in found})}])).events
    for host in {game.host for game, _ in found}:
        proof = await l1_proof(pool, host)
        if proof:
            more.append(proof)
    verdicts = (judge(game.host, game.id, Evidence(events + more, now)) for game, events in found)
    return [verdict for verdict in verdicts if verdict]
