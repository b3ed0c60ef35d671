"""Encrypted direct messages (NIP-04): AES-256-CBC under the key that two parties share.

The scheme has no authentication. About one wrong key in 256 gives valid padding, so a message
counts as decrypted only if it is UTF-8 as well.
"""

from base64 import b64decode, b64encode

from coincurve import PublicKey
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7

DM = 4
IV_BYTES = 16
_PADDING = PKCS7(128)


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
        cipher = Cipher(algorithms.AES256(key), modes.CBC(b64decode(iv, validate=True))).decryptor()
        padded = cipher.update(b64decode(sealed, validate=True)) + cipher.finalize()
        unpadder = _PADDING.unpadder()
        return (unpadder.update(padded) + unpadder.finalize()).decode()
    except ValueError:
        return None
