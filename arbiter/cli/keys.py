"""`arbiter keygen` and `npub`."""

from pathlib import Path

import click

from arbiter.cli.options import json_option, option, sk_file_option
from arbiter.cli.paths import PATH
from arbiter.keys import Key
from arbiter.nostr import nip19
from arbiter.text import printable
from engine import jsontext


@click.command()
@option("--sk-file", required=True, type=PATH, help="Where to write the secret key.")
@json_option
def keygen(sk_file: Path, as_json: bool) -> None:
    """Make a key file that only you can read. An existing file is never replaced."""
    signer = Key.generate()
    signer.save(sk_file)
    if as_json:
        click.echo(
            jsontext.dumps(
                {"sk_file": str(sk_file), "pubkey": signer.pubkey, "npub": nip19.npub(signer.pubkey)}
            )
        )
    else:
        click.echo(f"Wrote the secret key to {printable(str(sk_file))}. Its public key:", err=True)
        click.echo(nip19.npub(signer.pubkey))


@click.command()
@sk_file_option
@json_option
def npub(sk_file: Path, as_json: bool) -> None:
    """Print the public key of a key file, as an npub. With --json, in hex too."""
    pubkey = Key.load(sk_file).pubkey
    encoded = nip19.npub(pubkey)
    click.echo(jsontext.dumps({"pubkey": pubkey, "npub": encoded}) if as_json else encoded)
