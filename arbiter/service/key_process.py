"""Learning the public keys of key files without reading their secret keys.

Every role is forked from the supervisor, and Python cannot wipe a secret from its memory. So a process that
lasts a moment reads the files, or makes them, and prints only what is public.
"""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec

from arbiter.errors import ArbiterError
from arbiter.keys import Key
from arbiter.nostr import nip19


class PublicKey(msgspec.Struct):
    pubkey: str
    npub: str


def load_or_make(sk_files: Sequence[Path]) -> list[PublicKey]:
    # -P: a folder named `engine` in the working directory must not shadow ours.
    result = subprocess.run(
        [sys.executable, "-P", "-m", __name__, *sk_files], capture_output=True, check=False
    )
    if result.returncode:
        raise ArbiterError(result.stderr.decode(errors="replace").strip() or f"cannot read {sk_files[0]}")
    return msgspec.json.decode(result.stdout, type=list[PublicKey])


def main() -> None:
    try:
        pubkeys = [Key.load_or_make(Path(name)).pubkey for name in sys.argv[1:]]
    except ArbiterError as error:
        sys.exit(str(error))
    sys.stdout.buffer.write(msgspec.json.encode([PublicKey(each, nip19.npub(each)) for each in pubkeys]))


if __name__ == "__main__":
    main()
