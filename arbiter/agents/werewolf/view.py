"""A game as one player sees it: the public record, and what the host has told that player."""

import unicodedata
from collections import Counter
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from arbiter.keys import Key
from engine import nip04
from engine.werewolf.ballots import Ballot
from engine.werewolf.inbox import WerewolfItem, own_inbox, vote_targets
from engine.werewolf.messages import RoleNotice, SeerResult, read_host_dm
from engine.werewolf.protocol import ACTIONS, MAX_PLAYERS, Action, Role, Side
from engine.werewolf.record import Record
from engine.werewolf.rules import OUR_READING, Table, deck
from engine.werewolf.verdict import Period, Settings, Verdict

Status = Literal["open", "playing", "cancelled", "ended"]


class PlayerView(Struct, kw_only=True):
    """What `arbiter werewolf status --json` prints."""

    id: str
    host: str
    status: Status
    settings: Settings | None
    me: str
    signed_up: bool
    role: Role | None = None
    wolves: list[str] = []
    """The whole pack, for a wolf."""
    seer_results: list[SeerResult] = []
    names: dict[str, str]
    signups: list[str]
    players: list[str]
    alive: list[str]
    phase: str | None
    deadline: int | None
    due: Literal["vote"] | Action | None = None
    """What I must still send before the deadline."""
    targets: list[str] = []
    """Whom I may name in this phase."""
    choice: str | None = None
    """My vote or target that stands in this phase."""
    timeline: list[Period]
    winner: Side | None
    """As the host announced it."""
    roles: dict[str, Role] | None
    seat: Literal["seated", "waiting"] | None = None
    """Before the start, `waiting` means that earlier sign-ups fill the table. Null if I have no seat."""
    deck: list[Role] = []
    """The roles that were dealt, one for each player."""
    bots: list[str] = []
    """The players whose keys the host says that it holds."""


class Unread(NamedTuple):
    """What a read of the game may have missed."""

    failed: bool = False
    """A relay did not answer, and may do so next time."""
    withholding: frozenset[str] = frozenset()
    """The relays that refuse to serve DMs."""


class Seat:
    """The view, and what it takes to add to the game from here."""

    def __init__(
        self, signer: Key, record: Record, verdict: Verdict, now: int, unread: Unread, spacing_s: float
    ) -> None:
        self.record, self.verdict, self.read_at, self.unread = record, verdict, now, unread
        self._spacing_s = spacing_s
        bots = record.start.says.bots if record.start else None
        self.view = PlayerView(
            id=verdict.id,
            host=verdict.host,
            status=_status(verdict),
            settings=verdict.settings,
            me=signer.pubkey,
            signed_up=signer.pubkey in record.sign_ups,
            names=verdict.names,
            signups=[entry.pubkey for entry in verdict.signups],
            players=verdict.players,
            alive=verdict.alive,
            phase=verdict.phase,
            deadline=verdict.deadline,
            timeline=verdict.timeline,
            winner=verdict.announced_winner,
            roles=verdict.roles,
            seat=_seat_of(signer.pubkey, record, verdict),
            deck=deck(len(verdict.players)) if verdict.players else [],
            bots=[each for each in verdict.players if isinstance(bots, list) and each in bots],
        )
        self.last_ballot: Ballot | None = None
        conversation_keys = _conversation_keys(signer, record.dm_pubkey)
        if conversation_keys and signer.pubkey in verdict.players:
            self._read_dms(conversation_keys[signer.pubkey])
        self._find_what_is_due(conversation_keys, now)

    @property
    def due(self) -> WerewolfItem | None:
        """A phase asks at most one thing of a player."""
        view = self.view
        has_acted = view.choice is not None
        inbox = own_inbox(
            self.verdict, view.me, self.read_at, role=view.role, wolves=view.wolves, has_acted=has_acted
        )
        names = {player: name for player, name in view.names.items() if player in view.players}
        return next(
            (replace(item, names=names) for item in inbox.items if isinstance(item, WerewolfItem)), None
        )

    @property
    def vote_at(self) -> int | None:
        """When the talk has had its time, if a vote is due. It leaves room to send a speech and the vote."""
        if self.view.due != "vote" or self.record.running is None:
            return None
        window, settings = self.record.running[1], self.view.settings
        talk_s = (settings and settings.discussion_secs) or window.deadline - window.opens
        return min(window.opens + talk_s * 3 // 4, window.deadline - int(2 * self._spacing_s) - 2)

    @property
    def is_time_to_vote(self) -> bool:
        """It is late in the day, or the day waits for this vote alone."""
        view, vote_at = self.view, self.vote_at
        if vote_at is None:
            return False
        is_last = len(view.timeline[-1].votes) == len(view.alive) - 1
        return self.read_at >= vote_at or (is_last and not (view.settings and view.settings.discussion_secs))

    @property
    def is_over(self) -> bool:
        """The game has ended, or has started without this player."""
        view = self.view
        return view.status in ("ended", "cancelled") or (bool(view.players) and view.me not in view.players)

    @property
    def is_complete(self) -> bool:
        """Every relay answered, and the role DM has come if it is needed by now."""
        lacks_role = self.view.phase is not None and self.view.role is None
        return not self.unread.failed and not lacks_role

    def _read_dms(self, conversation_key: bytes) -> None:
        view, record = self.view, self.record
        for dm in record.witness.in_order(record.dms):
            if dm.pubkey == record.dm_pubkey and dm.tag("p") == view.me:
                message = read_host_dm(record.id, dm, nip04.decrypt(conversation_key, dm.content) or "")
                if isinstance(message, RoleNotice) and view.role is None:
                    view.role = message.role
                    view.wolves = sorted({view.me, *(message.wolves or [])}) if view.role == "wolf" else []
                elif isinstance(message, SeerResult):
                    view.seer_results.append(message)

    def _find_what_is_due(self, conversation_keys: dict[str, bytes], now: float) -> None:
        view = self.view
        known: dict[str, Role] = dict.fromkeys(view.wolves, "wolf")
        table = Table(known | {view.me: view.role or "villager"}, view.alive)
        if self.record.running is None or view.me not in table.owing(self.record.running[0]):
            return
        phase, window = self.record.running
        self.last_ballot = (
            self.record.ballots(conversation_keys).standing(table, phase, window, OUR_READING).get(view.me)
        )
        view.choice = self.last_ballot.target if self.last_ballot else None
        if int(now) <= window.deadline:
            action = ACTIONS[table.roles[view.me]] if phase.is_night else None
            offered = vote_targets(self.verdict)
            view.targets = [each for each in offered if table.allows(phase, view.me, action, each)]
            view.due = None if view.choice else action or "vote"


def comparable(text: str) -> str:
    """A name as it compares, whatever its letter case and its Unicode normal form."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).strip()


def deck_words(roles: list[Role]) -> str:
    """Such as `2 wolves, 1 seer, 5 villagers`."""
    plurals = {"wolf": "wolves", "villager": "villagers"}
    return ", ".join(
        f"{n} {plurals.get(role, role) if n > 1 else role}" for role, n in Counter(roles).items()
    )


def _seat_of(me: str, record: Record, verdict: Verdict) -> Literal["seated", "waiting"] | None:
    if verdict.status != "open":
        return "seated" if me in verdict.players else None
    if me not in record.sign_ups:
        return None
    place = list(record.sign_ups).index(me)
    return "seated" if place < (verdict.settings.max if verdict.settings else MAX_PLAYERS) else "waiting"


def _status(verdict: Verdict) -> Status:
    """A player may not be served the others' DMs, so a view does not claim to verify."""
    if verdict.status in ("open", "playing", "cancelled") and not verdict.announced_winner:
        return verdict.status
    return "ended"


def _conversation_keys(signer: Key, dm_pubkey: str | None) -> dict[str, bytes]:
    """Empty if the host named no usable DM key."""
    try:
        return {signer.pubkey: nip04.conversation_key(signer.secret, dm_pubkey)} if dm_pubkey else {}
    except ValueError:
        return {}
