"""Encrypted direct messages (NIP-04): AES-256-CBC under the key that two parties share.

The scheme has no authentication. About one wrong key in 256 gives valid padding, so a message
counts as decrypted only if it is UTF-8 as well.
"""

import codecs
from base64 import b64decode, b64encode

from coincurve import PublicKey
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7

DM = 4
IV_BYTES = 16
_PADDING = PKCS7(128)
_START_LENGTH = 256  # In base64, which makes 12 blocks.


def conversation_key(secret: bytes, pubkey: str) -> bytes:
    """The x coordinate of the shared point, unhashed. Raises ValueError if `pubkey` is not on the curve."""
    return PublicKey(b"\x02" + bytes.fromhex(pubkey)).multiply(secret).format()[1:]


def encrypt(key: bytes, text: str, iv: bytes) -> str:
    """The content of a DM. `iv` must be fresh random bytes."""
    padder, cipher = _PADDING.padder(), Cipher(algorithms.AES256(key), modes.CBC(iv)).encryptor()
    sealed = cipher.update(padder.update(text.encode()) + padder.finalize()) + cipher.finalize()
    return f"{b64encode(sealed).decode()}?iv={b64encode(iv).decode()}"


def decrypt(key: bytes, content: str) -> str | None:
    """The text of a DM, or None if this key does not open it."""
    sealed, _, iv = content.partition("?iv=")
    try:
        unpadder = _PADDING.unpadder()
        return (unpadder.update(_unsealed(key, sealed, iv)) + unpadder.finalize()).decode()
    except ValueError:
        return None


def opens_start(key: bytes, content: str) -> bool:
    """True whenever `decrypt` would succeed, and as quick for a long DM as for a short one."""
    sealed, _, iv = content.partition("?iv=")
    try:
        codecs.utf_8_decode(_unsealed(key, sealed[:_START_LENGTH], iv))  # It lets the last character be cut.
    except ValueError:
        return False
    return True


def _unsealed(key: bytes, sealed: str, iv: str) -> bytes:
    cipher = Cipher(algorithms.AES256(key), modes.CBC(b64decode(iv, validate=True))).decryptor()
    return cipher.update(b64decode(sealed, validate=True)) + cipher.finalize()
