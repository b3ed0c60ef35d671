"""Verdicts, their evidence, and the lists of games."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from arbiter.nostr import nip19
from arbiter.web import disputes
from arbiter.web.batcher import BATCHER
from arbiter.web.disputes import DisputeReport
from arbiter.web.lookup import OneMatch, OneWerewolfGame, decode, failed_games
from arbiter.web.paging import Dated, Page, verdict_page
from arbiter.web.people import People
from arbiter.web.routes import LANES, Routes
from arbiter.web.visit import Refusal, Visit, game_path, hex_in_path
from engine import jsontext
from engine.events import Event
from engine.gomoku import verdict as gomoku
from engine.gomoku.pipeline import match_key
from engine.gomoku.sgf import sgf
from engine.nip04 import DM
from engine.werewolf import verdict as werewolf
from engine.werewolf.pipeline import game_key
from engine.werewolf.protocol import proves_l1
from workers.store import archive

routes = Routes()

_ONLY_STATUS = Meta(description="Only games with this status.")


class ByPlayer(Dated, kw_only=True):
    player: Annotated[str, Meta(description="Only this key's games: hex or npub.")] = ""

    @property
    def pubkey(self) -> str:
        return nip19.to_hex(self.player)


class MatchFilter(ByPlayer, kw_only=True):
    status: Annotated[Literal["", gomoku.Status], _ONLY_STATUS] = ""

    def list_name(self, of: str) -> str:
        player = f"/player/{self.pubkey}" if self.player else ""
        return of + player + (f"/status/{self.status}" if self.status else "")


class WerewolfFilter(ByPlayer, kw_only=True):
    status: Annotated[Literal["", werewolf.Status], _ONLY_STATUS] = ""


class ListedGame(werewolf.Verdict, kw_only=True):
    """A Werewolf verdict, and whether any game of its host has failed."""

    url: str = ""
    host_flagged: bool = False


class Bundle(Struct):
    """All that a verdict depends on. `arbiter verify` reads it."""

    id: str
    host: str | None
    now: int
    dispute_wait_s: int
    listed_hosts: list[str]
    seen: dict[str, float]
    events: list[Event]


@routes.get("/api/v1/matches", answer=Page[gomoku.Verdict])
def list_matches(visit: Visit, asked: MatchFilter) -> str:
    """Gomoku matches, the most recently opened first."""
    page = verdict_page(visit.store, asked.list_name("matches"), asked)
    items = ",".join(disputes.with_waiting(visit, text) for text in page.items)
    return f'{{"items":[{items}],"next":{jsontext.dumps(page.next)}}}'


@routes.get("/api/v1/matches/{id}", answer=gomoku.Verdict, exact=True)
async def get_match(visit: Visit, asked: OneMatch) -> str:
    """A match's verdict.

    While it runs, `turn` has what the next move needs. After the end, `result_content` is the content of
    the 4424 to sign, and `timeout` explains a loss on time.
    """
    app = visit.request.app
    if (text := await app[BATCHER].fetch(match_key(hex_in_path(asked.id)))) is None:
        text = (await app[LANES].read(asked.find, visit.store))[1].json
    return disputes.with_waiting(visit, text)


@routes.get("/api/v1/matches/{id}/evidence", exact=True)
def get_match_evidence(visit: Visit, asked: OneMatch) -> Bundle:
    """The events behind a match's verdict."""
    key, stored = asked.find(visit.store)
    return _bundle(visit, key, stored.judged_at, None)


@routes.get("/api/v1/matches/{id}/sgf", media_type="application/x-go-sgf")
def get_match_sgf(visit: Visit, asked: OneMatch) -> str:
    """A match in Smart Game Format."""
    verdict, people = decode(asked.find(visit.store)[1].json, gomoku.Verdict), People(visit)
    return sgf(verdict, people[verdict.first].label, people[verdict.second].label if verdict.second else "")


@routes.get("/api/v1/disputes")
def list_disputes(visit: Visit, asked: MatchFilter) -> Page[DisputeReport]:
    """Matches that a player has disputed or claimed on time, the most recently opened first."""
    page = verdict_page(visit.store, asked.list_name("disputes"), asked)
    return Page([disputes.report(visit, text) for text in page.items], page.next)


@routes.get("/api/v1/disputes/{id}")
def get_dispute(visit: Visit, asked: OneMatch) -> DisputeReport:
    """A dispute: each claim and ruling with its grade, and where our ruling stands."""
    return disputes.report(visit, asked.find(visit.store)[1].json)


@routes.get("/api/v1/werewolf")
def list_werewolf_games(visit: Visit, asked: WerewolfFilter) -> Page[ListedGame]:
    """Listed hosts' Werewolf games, the most recently opened first."""
    name = f"werewolf/status/{asked.status}" if asked.status else "werewolf"
    if asked.player:
        name = f"werewolf/player/{asked.pubkey}"
    page = verdict_page(
        visit.store,
        name,
        asked,
        lambda text: not asked.status or jsontext.loads(text)["status"] == asked.status,
    )
    return Page([listed_game(visit, text) for text in page.items], page.next)


@routes.get("/api/v1/werewolf/{host}/{id}", answer=werewolf.Verdict, exact=True)
def get_werewolf_game(visit: Visit, asked: OneWerewolfGame) -> str:
    """A Werewolf game's verdict, listed or not."""
    return asked.find(visit.store)[1].json


@routes.get("/api/v1/werewolf/{host}/{id}/evidence", exact=True)
def get_werewolf_evidence(visit: Visit, asked: OneWerewolfGame) -> Bundle:
    """The events behind a Werewolf verdict. DMs are left out until the reveal."""
    key, stored = asked.find(visit.store)
    verdict = decode(stored.json, werewolf.Verdict)
    # Even sealed, they show who acts at night. The verdict does not read them before the reveal.
    sealed = verdict.status in ("open", "playing", "cancelled")
    return _bundle(visit, key, stored.judged_at, verdict.host, without_dms=sealed)


def listed_game(visit: Visit, text: str) -> ListedGame:
    game = decode(text, ListedGame)
    game.url = visit.url(game_path(game_key(game.host, game.id)))
    game.host_flagged = failed_games(visit.store, game.host) > 0
    return game


def _bundle(visit: Visit, key: str, now: int, host: str | None, *, without_dms: bool = False) -> Bundle:
    loaded = archive.load(visit.store, key, now)
    if loaded is None:
        raise Refusal(404, "this game is being rebuilt: try again shortly")
    evidence = loaded.evidence
    events = [
        event
        for event in sorted(evidence.events, key=lambda event: (event.created_at, event.id))
        if not without_dms or event.kind != DM or (event.pubkey == host and proves_l1(event))
    ]
    seen = {event.id: evidence.seen[event.id] for event in events if event.id in evidence.seen}
    return Bundle(
        key.rpartition("/")[2], host, now, evidence.dispute_wait_s, evidence.listed_hosts, seen, events
    )
