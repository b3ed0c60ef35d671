"""`arbiter hide` and `unhide`. They work whether the service is running or not."""

import time
from collections.abc import Sequence
from typing import Any

import click

from arbiter.cli import service_options as shared
from arbiter.errors import ArbiterError
from arbiter.nostr import nip19
from arbiter.service import record
from engine.dates import utc
from workers.store import Store, hidden, search_index


@click.command()
@click.argument("keys", nargs=-1, metavar="[KEY]...")
@shared.store
def hide(keys: Sequence[str], **options: Any) -> None:
    """Hide a key's names, speeches, notes, rank and open games, at once. Without a KEY, list the hidden keys.

    Its games are still judged and rated, and the evidence still holds all that it signed.
    """
    pubkeys = _pubkeys(keys)
    with record.opened(shared.settings_from(options)) as store:
        if not pubkeys:
            _print_hidden(store)
            return
        if len({*hidden.pubkeys(store), *pubkeys}) > hidden.MAX_HIDDEN:
            raise ArbiterError(f"at most {hidden.MAX_HIDDEN:,} keys can be hidden: unhide some first")
        hidden.hide(store, dict.fromkeys(pubkeys, int(time.time())))
        for pubkey in pubkeys:
            is_known = search_index.pubkeys_starting(store, pubkey, 1)
            doubt = "" if is_known else " It is in no game here so far, so check that it is the right key."
            click.echo(f"{nip19.npub(pubkey)} is hidden.{doubt}")


@click.command()
@click.argument("keys", nargs=-1, required=True, metavar="KEY...")
@shared.store
def unhide(keys: Sequence[str], **options: Any) -> None:
    """Show a hidden key again, at once."""
    pubkeys = _pubkeys(keys)
    with record.opened(shared.settings_from(options)) as store:
        before = hidden.pubkeys(store)
        for pubkey in pubkeys:
            hidden.unhide(store, pubkey)
            click.echo(f"{nip19.npub(pubkey)} {'is no longer' if pubkey in before else 'was not'} hidden.")


def _pubkeys(keys: Sequence[str]) -> list[str]:
    if any(key.strip().lower().removeprefix("nostr:").startswith(("note1", "nevent1")) for key in keys):
        raise ArbiterError("that is an event's id: give the npub of its author")
    return [nip19.to_hex(key) for key in keys]


def _print_hidden(store: Store) -> None:
    found = hidden.pubkeys(store)
    if not found:
        click.echo("No key is hidden.", err=True)
    for pubkey in sorted(found, key=lambda pubkey: (found[pubkey], pubkey)):
        click.echo(f"{nip19.npub(pubkey)}  since {utc(found[pubkey])}")
