"""The DMs that a running arbiter may use for a game: those that the game's own reveal has made public.

Even a DM that cannot be read shows who acts at night. And a host can name any key as its DM key, such as a
running game's or a player's, and reveal at once. So naming a key gives a game no DM. It gets those that its
revealed keys open, which anyone can then read.

A wrong key is proved by a DM that it does not open (`conv-key`). A game gets the first such DM to each
player only if its keys open the role DMs of four players, which shows that the DM key was its own.

Judging a game shows too, in the queue's length for one. So a new DM has a game judged again only if the
game's *disclosure*, which is stored with each verdict, says that the game may get it.
"""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from engine import jsontext, nip04
from engine.events import MAX_DATE, Event
from engine.evidence import Evidence
from engine.game import PublicPart
from engine.werewolf.deal import Deal
from engine.werewolf.messages import read_host_dm, type_of
from engine.werewolf.protocol import MIN_PLAYERS
from engine.werewolf.record import Record


class _Disclosure(msgspec.Struct):
    dm_pubkey: str
    keys: dict[str, bytes]
    """By player."""
    unopened_until: dict[str, int] = {}
    """By player, the latest date at which a DM that its key does not open would be the first such."""

    def player_of(self, dm: Event) -> str | None:
        """The DM key's other party, if we have the key to their DMs."""
        if dm.pubkey == self.dm_pubkey:
            return player if (player := dm.tag("p")) in self.keys else None
        return dm.pubkey if dm.tag("p") == self.dm_pubkey and dm.pubkey in self.keys else None

    def may_cover(self, dm: Event) -> bool:
        player = self.player_of(dm)
        if player is None:
            return False
        is_proof = dm.pubkey == self.dm_pubkey and dm.created_at <= self.unopened_until.get(player, -1)
        return is_proof or nip04.opens_start(self.keys[player], dm.content)


def without_secrets(game_id: str, evidence: Evidence) -> PublicPart:
    """`game_id` is `<host>/<id>`."""
    host, _, bare_id = game_id.partition("/")
    record = Record.of(host, bare_id, evidence)
    public, disclosure = set[str](), None
    if record and record.start and record.reveal and record.dm_pubkey:
        # Not the record's DMs: one that is dated far ahead must have the game judged when its time comes.
        dms = [event for event in evidence.events if event.kind == nip04.DM]
        keys = _Disclosure(record.dm_pubkey, Deal(record, record.start, record.reveal).keys)
        public, until = _made_public(bare_id, keys, dms)
        disclosure = msgspec.json.encode(replace(keys, unopened_until=until), order="sorted")
    events = [event for event in evidence.events if event.kind != nip04.DM or event.id in public]
    return PublicPart(replace(evidence, events=events), disclosure)


def is_any_disclosed(disclosure: bytes, dms: Sequence[Event]) -> bool:
    return any(map(msgspec.json.decode(disclosure, type=_Disclosure).may_cover, dms))


def _made_public(game_id: str, revealed: _Disclosure, dms: list[Event]) -> tuple[set[str], dict[str, int]]:
    """Their ids, and `unopened_until`."""
    opened, dealt = set(), set()
    unopened: dict[str, Event] = {}
    for dm in sorted(dms, key=lambda dm: (dm.created_at, dm.id)):
        is_hosts, player = dm.pubkey == revealed.dm_pubkey, revealed.player_of(dm)
        if player is None:
            continue
        text = nip04.decrypt(revealed.keys[player], dm.content)
        if text is None:
            if is_hosts:
                unopened.setdefault(player, dm)
        elif is_hosts:
            message = read_host_dm(game_id, dm, text)
            if message is not None:
                opened.add(dm.id)
                if type_of(message) == "role":
                    dealt.add(player)
        elif (jsontext.loads_object(text) or {}).get("game", game_id) == game_id:
            opened.add(dm.id)
    if len(dealt) < MIN_PLAYERS - 1:
        return opened, {}
    until = dict.fromkeys(revealed.keys, MAX_DATE) | {
        player: dm.created_at for player, dm in unopened.items()
    }
    return opened | {dm.id for dm in unopened.values()}, until
