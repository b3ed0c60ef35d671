"""Learning the arbiter's public key without reading its secret key.

The supervisor lives as long as the service, and Python cannot wipe a secret from its memory. So a process
that lasts a moment reads the key file, or makes it, and prints only what is public.
"""

import subprocess
import sys
from pathlib import Path

import msgspec

from arbiter.errors import ArbiterError
from arbiter.keys import Key
from arbiter.nostr import nip19
from arbiter.service import startup


class PublicKey(msgspec.Struct):
    pubkey: str
    npub: str


def load_or_make(sk_file: Path) -> PublicKey:
    command = startup.python_command(__name__, str(sk_file))
    result = subprocess.run(command, capture_output=True, check=False)
    if result.returncode:
        raise ArbiterError(result.stderr.decode(errors="replace").strip() or f"cannot read {sk_file}")
    return msgspec.json.decode(result.stdout, type=PublicKey)


def main() -> None:
    try:
        pubkey = Key.load_or_make(Path(sys.argv[1])).pubkey
    except ArbiterError as error:
        sys.exit(str(error))
    sys.stdout.buffer.write(msgspec.json.encode(PublicKey(pubkey, nip19.npub(pubkey))))


if __name__ == "__main__":
    main()
