"""Checks on the deal: the commitment, the deck, and what the host told each player in private (V2, V6)."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from engine import nip04
from engine.bounds import clamped
from engine.events import Event, is_hex32
from engine.werewolf import rules
from engine.werewolf.messages import (
    Message,
    Reveal,
    RoleNotice,
    SeerResult,
    Start,
    Unreadable,
    read_host_dm,
    type_of,
)
from engine.werewolf.record import Record, Said
from engine.werewolf.verdict import Problem
from engine.werewolf.wording import short, sight_words


class Deal:
    """The revealed roles, and the host's DMs opened with the revealed keys."""

    def __init__(self, record: Record, start: Said[Start], reveal: Said[Reveal]) -> None:
        self._players, self._start, self._reveal = record.players, start, reveal
        self.roles, self.reveal_id = reveal.says.roles, reveal.id
        self.covers_the_players = set(self.roles) == set(record.players)
        self.keys = {
            player: bytes.fromhex(key)
            for player, key in reveal.says.conv_keys.items()
            if player in self.roles and isinstance(key, str) and is_hex32(key.lower())
        }
        self._sealed: dict[str, Event] = {}
        self._told: defaultdict[str, list[Said[Message | Unreadable]]] = defaultdict(list)
        self.answers: defaultdict[int, list[Said[SeerResult]]] = defaultdict(list)
        """By night, what the seer was told."""
        for dm in record.witness.in_order(record.dms):
            player = dm.tag("p")
            if dm.pubkey == record.dm_pubkey and player and player in self.keys:
                self._open(record, dm, player)

    def _open(self, record: Record, dm: Event, player: str) -> None:
        text = nip04.decrypt(self.keys[player], dm.content)
        if text is None:
            self._sealed.setdefault(player, dm)
            return
        message = read_host_dm(record.id, dm, text)
        if message is None:
            return
        self._told[player].append(Said(dm, record.witness.time(dm), message))
        if isinstance(message, SeerResult) and self.roles[player] == "seer":
            self.answers[message.n].append(Said(dm, record.witness.time(dm), message))

    def commitment(self) -> Iterator[Problem]:
        if self._start.says.commit not in rules.commitments(self.roles, self._reveal.says.salt):
            message = "The revealed roles and salt are not those that the host committed to at the start."
            yield Problem("commit", message, [self._start.id, self.reveal_id])

    def deck(self) -> Iterator[Problem]:
        events = [self._start.id, self.reveal_id]
        dealt, due = Counter(self.roles.values()), Counter(rules.deck(len(self._players)))
        if not self.covers_the_players:
            yield Problem("deck", "The roles were not dealt to the players of the start.", events)
        elif dealt != due:
            wrong = (
                f"{dealt[role]} in the role of {role} instead of {due[role]}"
                for role in dealt | due
                if dealt[role] != due[role]
            )
            yield Problem(
                "deck", f"The deck is wrong for {len(self._players)} players: {', '.join(wrong)}.", events
            )

    def conversation_keys(self) -> Iterator[Problem]:
        for player in self._players:
            subject, events = f"The conversation key of {short(player)}", [self.reveal_id]
            dm = self._sealed.get(player)
            if dm:
                yield Problem("conv-key", f"{subject} does not open the host's own DM.", [*events, dm.id])
            elif self._reveal.says.conv_keys.get(player) is None:
                yield Problem("missing", f"{subject} is not in the reveal.", events)
            elif player not in self.keys:
                yield Problem("unreadable", f"{subject} is in a form that we do not know.", events)

    def role_notices(self) -> Iterator[Problem]:
        untold = []
        for player in self._players:
            notices = [said for said in self._told[player] if type_of(said.says) == "role"]
            if not notices:
                untold.append(short(player))
            for said in notices:
                yield from self._role_notice(player, said)
        if untold:
            message = (
                f"No role DM to {', '.join(untold)} can be read in the record. "
                "Where relays withhold DMs, the host can hand them in."
            )
            yield Problem("missing", message, [])

    def _role_notice(self, player: str, said: Said[Message | Unreadable]) -> Iterator[Problem]:
        notice, role, events = said.says, self.roles[player], [said.id, self.reveal_id]
        pack = set(rules.holders(self.roles, "wolf"))
        if isinstance(notice, RoleNotice) and notice.role != role:
            message = (
                f"The host dealt {short(player)} the role of {notice.role} by DM, but revealed a {role}."
            )
            yield Problem("role-dm", message, events)
        elif not isinstance(notice, RoleNotice) or (role == "wolf" and len(pack) > 1 and not notice.wolves):
            message = f"The role DM to {short(player)} is in a form that we do not know."
            yield Problem("unreadable", message, events)
        elif notice.wolves and role != "wolf":
            yield Problem("role-dm", f"The host gave a wolf list to {short(player)}, a {role}.", events)
        elif notice.wolves and {player, *notice.wolves} != pack:
            yield Problem("role-dm", f"The host gave {short(player)} a false wolf list.", events)

    def seer_answers(self) -> Iterator[Problem]:
        """Whether each answer is true. The replay checks that it answers the question asked."""
        for player in self._players:
            for said in self._told[player]:
                answer, events = said.says, [said.id, self.reveal_id]
                if type_of(answer) != "seer-result":
                    continue
                if not isinstance(answer, SeerResult):
                    yield Problem("unreadable", "A seer result is in a form that we do not know.", events)
                elif self.roles[player] != "seer":
                    message = f"The host sent a seer result to {short(player)}, a {self.roles[player]}."
                    yield Problem("seer-result", message, events)
                elif answer.result != rules.sight(self.roles.get(answer.target)):
                    target, role = short(answer.target), self.roles.get(answer.target)
                    message = (
                        f"In night {clamped(answer.n)} the host told the seer that {target} was "
                        f"{sight_words(answer.result)}, but {target} was a {role or 'stranger'}."
                    )
                    yield Problem("seer-result", message, events)
