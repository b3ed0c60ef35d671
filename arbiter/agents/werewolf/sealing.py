"""Signing a DM. Anyone may see its length, which would tell a wolf's role DM from a villager's, so we pad."""

import secrets

from arbiter.keys import Key
from engine import nip04
from engine.events import Event

_PADDED_LENGTH = 384  # More than our longest message. JSON ignores the spaces.


def sealed_dm(sender: Key, recipient: str, game_id: str, text: str, date: int) -> Event:
    conversation_key = nip04.conversation_key(sender.secret, recipient)
    content = nip04.encrypt(conversation_key, text.ljust(_PADDED_LENGTH), secrets.token_bytes(nip04.IV_BYTES))
    return sender.sign(nip04.DM, [["p", recipient], ["g", game_id]], content, date)
