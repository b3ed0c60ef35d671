"""`arbiter set-name`."""

import asyncio
from pathlib import Path

import click

from arbiter.agents.naming import publish_name
from arbiter.cli.options import json_option, relays_option, sk_file_option
from arbiter.keys import Key
from arbiter.nostr.nip19 import npub
from arbiter.text import printable
from engine import jsontext
from engine.profiles import name_in


@click.command("set-name")
@click.argument("name")
@sk_file_option
@relays_option
@json_option
def set_name(name: str, sk_file: Path, relays: list[str], as_json: bool) -> None:
    """Publish your key's name, and keep the other fields of its profile.

    Nothing is published unless every relay could be read.
    """
    profile, failures = asyncio.run(publish_name(Key.load(sk_file), name, relays))
    for url, reason in failures.items():
        click.echo(printable(f"Warning: {url} did not take the profile ({reason})."), err=True)
    text = f"{npub(profile.pubkey)} is now called {name_in([profile])}."
    click.echo(jsontext.dumps(profile) if as_json else printable(text))
