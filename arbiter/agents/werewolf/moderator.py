"""A host's decisions, without relays, files or a clock.

The moderator reads where the game stands from what it has signed, and appends what must be said next
to `state.signed`. Each call leaves the state whole, so a host that saves it before sending anything
can be killed at any point.
"""

import hmac
import math
import secrets
from collections.abc import Iterable
from random import Random
from typing import Self

from msgspec import UNSET
from msgspec.structs import replace

from arbiter.agents.werewolf import bot
from arbiter.agents.werewolf.dms import sealed_dm
from arbiter.agents.werewolf.state import HostState
from arbiter.agents.werewolf.view import comparable
from arbiter.errors import ArbiterError
from arbiter.keys import Key
from engine import jsontext, nip04
from engine.events import MAX_DATE, Event
from engine.evidence import Evidence
from engine.werewolf import messages, rules
from engine.werewolf.ballots import Window, targets_of
from engine.werewolf.messages import (
    Cancel,
    End,
    Message,
    Open,
    PhaseStart,
    Result,
    Reveal,
    RoleNotice,
    SeerResult,
    Start,
)
from engine.werewolf.protocol import ANNOUNCEMENT, SIGN_UP, SLACK_S, Phase, game_tags
from engine.werewolf.record import Record
from engine.werewolf.rules import OUR_READING, Table

_SYSTEM_RANDOM = secrets.SystemRandom()
_BOTS_NOTE = "Empty seats go to bots whose keys the host holds, so the game is not rated."


class Moderator:
    def __init__(self, signer: Key, state: HostState, shuffler: Random = _SYSTEM_RANDOM) -> None:
        self.signer, self.state, self._shuffler = signer, state, shuffler
        self.dm_signer = Key(bytes.fromhex(state.dm_secret))

    @classmethod
    def fresh(cls, signer: Key, game_id: str, relays: list[str], shuffler: Random = _SYSTEM_RANDOM) -> Self:
        dm_secret, salt = Key.generate().secret.hex(), secrets.token_hex(32)
        return cls(
            signer, HostState(game_id=game_id, relays=relays, dm_secret=dm_secret, salt=salt), shuffler
        )

    def record(self, heard: Iterable[Event] = ()) -> Record:
        """Of our own events the saved ones count, and all of them, whatever the clock says."""
        ours = (self.signer.pubkey, self.dm_signer.pubkey)
        theirs = [event for event in (*self.state.kept, *heard) if event.pubkey not in ours]
        record = Record.of(
            self.signer.pubkey, self.state.game_id, Evidence(self.state.signed + theirs, MAX_DATE)
        )
        assert record, "a game is saved with its `open`"
        return record

    @property
    def settings(self) -> Open:
        settings = messages.read_announcement(self.state.signed[0])
        assert isinstance(settings, Open)
        return settings

    @property
    def is_over(self) -> bool:
        return isinstance(messages.read_announcement(self.state.signed[-1]), Reveal | Cancel)

    @property
    def bots(self) -> dict[str, Key]:
        """By name. Their keys follow from the host's, so they are the same in every game and need no file."""
        return {
            name: Key(hmac.digest(self.signer.secret, f"bot {name}".encode(), "sha256")) for name in bot.NAMES
        }

    def open(self, settings: Open, now: int, work_bits: int = 0) -> None:
        if settings.host_bots:  # `test` is the one mark that every arbiter leaves unrated (F4).
            settings = replace(settings, test=True, note=f"{settings.note} {_BOTS_NOTE}".strip())
        self._announce(replace(settings, dm_pubkey=self.dm_signer.pubkey), now, work_bits)

    def due_at(self, heard: list[Event]) -> int:
        """The last second whose events must have been heard before the next announcement."""
        record, table = self.record(heard), self.state.table
        if table is None:
            deadline, seated = self.settings.signup_deadline or 0, self._sign_ups(record)
            return min(deadline, seated[-1].created_at) if len(seated) == self.settings.max else deadline
        running = record.running
        if running is None:
            return 0
        phase, window = running
        if phase.is_night:
            return window.deadline
        first_votes: dict[str, int] = {}
        for ballot in record.ballots({}).legal(table, phase):
            if window.holds(ballot, OUR_READING):
                first_votes.setdefault(ballot.player, ballot.time)
        all_voted = max(first_votes.get(player, window.deadline) for player in table.alive)
        return min(max(all_voted, window.opens + (self.settings.discussion_secs or 0)), window.deadline)

    def advance(self, heard: list[Event], heard_until: int, now: int) -> bool:
        """Sign the next announcement if one is due, and tell whether it was.

        `heard` has the players' events dated up to `heard_until`. A result bears that date and not
        today's, so that a vote which is still on its way falls outside the phase for everyone.
        """
        if self.is_over or heard_until < self.due_at(heard):
            return False
        record, table = self.record(heard), self.state.table
        if table is None and len(self._sign_ups(record)) < self.settings.min and not self.settings.host_bots:
            self.cancel("too few players signed up", now)
        elif table is None:
            self.start(heard, now)
        elif record.running:
            phase, window = record.running
            self._close(record, table, phase, window, heard_until)
        elif table.winner:
            self._announce(End(winner=table.winner), now)
            self._announce(self._reveal(record, table), now)
        else:
            phase = Phase.at(len(record.sequence), night_first=True)
            self._announce(
                PhaseStart(phase=str(phase), deadline=self._date(now) + self.settings.phase_secs), now
            )
        return True

    def start(self, heard: list[Event], now: int) -> None:
        if self.state.table or self.is_over:
            raise ArbiterError(f"{self.state.game_id} has already {'ended' if self.is_over else 'started'}")
        sign_ups = self._sign_ups(self.record(heard))
        bots = self._sign_bots_up(sign_ups, now) if self.settings.host_bots else []
        if len(sign_ups) + len(bots) < self.settings.min:
            raise ArbiterError(f"only {len(sign_ups)} have signed up, and the game needs {self.settings.min}")
        players = [event.pubkey for event in sign_ups] + bots
        deck = rules.deck(len(players))
        self._shuffler.shuffle(deck)
        roles = dict(zip(players, deck, strict=True))
        self.state.table = Table(roles, players)
        self.state.kept += sign_ups
        commit = rules.commitments(roles, self.state.salt)[0]
        self._announce(
            Start(players=players, commit=commit, dm_pubkey=self.dm_signer.pubkey, bots=bots or UNSET), now
        )
        for player, role in roles.items():  # In the order of sign-up, which gives no role away.
            pack = rules.holders(roles, "wolf")
            self._tell(
                player, RoleNotice(role=role, wolves=pack) if role == "wolf" else RoleNotice(role=role), now
            )

    def cancel(self, reason: str, now: int) -> None:
        if self.is_over:
            raise ArbiterError(f"{self.state.game_id} has already ended")
        del self.state.signed[max(self.state.delivered, 1) :]  # What relays refuse must not hold this up.
        self._announce(Cancel(reason=reason), now)

    def _sign_ups(self, record: Record) -> list[Event]:
        """First come, first seated. One from well before the `open` was meant for some other game."""
        since, until = self.state.signed[0].created_at - SLACK_S, self.settings.signup_deadline or math.inf
        timely = [e for e in record.table_events if e.kind == SIGN_UP and since <= e.created_at <= until]
        first_of_each: dict[str, Event] = {}
        for event in timely:
            first_of_each.setdefault(event.pubkey, event)
        return list(first_of_each.values())[: self.settings.max]

    def _sign_bots_up(self, sign_ups: list[Event], now: int) -> list[str]:
        """One for each empty seat. A sign-up counts after the deadline if the host seats its key (V11)."""
        taken = {comparable(messages.name_in(event) or "") for event in sign_ups}
        free = [(name, signer) for name, signer in self.bots.items() if comparable(name) not in taken]
        seated, tags = free[: self.settings.max - len(sign_ups)], game_tags(self.state.game_id)
        for name, signer in seated:
            self.state.signed.append(
                signer.sign(SIGN_UP, tags, jsontext.dumps({"name": name}), self._date(now))
            )
        return [signer.pubkey for _, signer in seated]

    def _close(self, record: Record, table: Table, phase: Phase, window: Window, date: int) -> None:
        date = self._date(date)
        box = record.ballots(self._conversation_keys())
        standing = box.standing(table, phase, window._replace(closed=date), OUR_READING)
        closing = rules.close(table, phase, targets_of(standing), self.settings.max_strikes, OUR_READING)
        counted = {ballot.id for ballot in standing.values()}
        self.state.kept += [event for event in record.table_events + record.dms if event.id in counted]
        self.state.table = closing.table
        for check in standing.values():
            if check.action == "see":
                answer = SeerResult(
                    n=phase.n, target=check.target, result=rules.sight(table.roles[check.target])
                )
                self._tell(check.player, answer, date)
        self._announce(Result.of(phase, closing.victim, closing.removed), date)

    def _reveal(self, record: Record, table: Table) -> Reveal:
        conversation_keys, seer = self._conversation_keys(), rules.holders(table.roles, "seer")[0]
        to_seer = (dm for dm in self.state.signed if dm.kind == nip04.DM and dm.tag("p") == seer)
        told = (
            messages.read_host_dm(record.id, dm, nip04.decrypt(conversation_keys[seer], dm.content) or "")
            for dm in to_seer
        )
        nights = [phase for phase in record.sequence if phase.is_night]
        return Reveal(
            salt=self.state.salt,
            roles=dict(sorted(table.roles.items())),
            dm_pubkey=self.dm_signer.pubkey,
            conv_keys={player: each.hex() for player, each in conversation_keys.items()},
            night_log=[
                messages.night_log_entry(night.n, record.results[night].says.victim) for night in nights
            ],
            seer_checks=[messages.seer_checks_entry(each) for each in told if isinstance(each, SeerResult)],
        )

    def _conversation_keys(self) -> dict[str, bytes]:
        players = self.state.table.roles if self.state.table else {}
        return {player: nip04.conversation_key(self.dm_signer.secret, player) for player in players}

    def _announce(self, message: Message, now: int, work_bits: int = 0) -> None:
        content = messages.write_announcement(self.state.game_id, self.signer.pubkey, message)
        tags = game_tags(self.state.game_id)
        self.state.signed.append(self.signer.sign(ANNOUNCEMENT, tags, content, self._date(now), work_bits))

    def _tell(self, player: str, message: RoleNotice | SeerResult, now: int) -> None:
        text = messages.write_host_dm(self.state.game_id, message)
        self.state.signed.append(sealed_dm(self.dm_signer, player, self.state.game_id, text, self._date(now)))

    def _date(self, now: int) -> int:
        """Our dates never go back, even if the clock does."""
        return max(now, self.state.signed[-1].created_at) if self.state.signed else now
