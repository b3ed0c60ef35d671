"""`arbiter npub`."""

from pathlib import Path

import click

from arbiter.cli.options import json_option, sk_file_option
from arbiter.keys import Key
from arbiter.nostr import nip19
from engine import jsontext


@click.command()
@sk_file_option
@json_option
def npub(sk_file: Path, as_json: bool) -> None:
    """Print the public key of a key file, as an npub. With --json, in hex too."""
    pubkey = Key.load(sk_file).pubkey
    encoded = nip19.npub(pubkey)
    click.echo(jsontext.dumps({"pubkey": pubkey, "npub": encoded}) if as_json else encoded)
