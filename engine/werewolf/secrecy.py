"""The DMs that a running arbiter may use for a game: those that the game's own reveal has made public.

Even a DM that cannot be read shows who acts at night. And a host can name any key as its DM key, such as a
running game's or a player's, and reveal at once. So naming a key gives a game no DM. It gets those that its
revealed keys open, which anyone can then read.

A wrong key is proved by a DM that it does not open (`conv-key`). A game gets the first such DM to each
player only if its keys open the role DMs of four players, which shows that the DM key was its own.
"""

from msgspec.structs import replace

from engine import jsontext, nip04
from engine.events import Event
from engine.evidence import Evidence
from engine.werewolf.deal import Deal
from engine.werewolf.messages import read_host_dm, type_of
from engine.werewolf.protocol import MIN_PLAYERS, proves_l1
from engine.werewolf.record import Record


def without_secrets(game_id: str, evidence: Evidence) -> Evidence:
    """`game_id` is `<host>/<id>`. A host's own DM stays if it has the proof of work that lists the host."""
    host, _, bare_id = game_id.partition("/")
    record = Record.of(host, bare_id, evidence)
    public = _made_public(record) if record else set()
    events = [
        event
        for event in evidence.events
        if event.kind != nip04.DM or event.id in public or (event.pubkey == host and proves_l1(event))
    ]
    return replace(evidence, events=events)


def _made_public(record: Record) -> set[str]:
    if not (record.start and record.reveal):
        return set()
    keys = Deal(record, record.start, record.reveal).keys
    opened, dealt = set(), set()
    unopened: dict[str, Event] = {}
    for dm in record.witness.in_order(record.dms):
        is_hosts = dm.pubkey == record.dm_pubkey
        player = dm.tag("p") if is_hosts else dm.pubkey
        if player is None or player not in keys:
            continue
        text = nip04.decrypt(keys[player], dm.content)
        if text is None:
            if is_hosts:
                unopened.setdefault(player, dm)
        elif is_hosts:
            message = read_host_dm(record.id, dm, text)
            if message is not None:
                opened.add(dm.id)
                if type_of(message) == "role":
                    dealt.add(player)
        elif (jsontext.loads_object(text) or {}).get("game", record.id) == record.id:
            opened.add(dm.id)
    return opened | {dm.id for dm in unopened.values() if len(dealt) >= MIN_PLAYERS - 1}
