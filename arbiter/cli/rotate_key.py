"""`arbiter rotate-key`."""

from pathlib import Path
from typing import Any

import click

from arbiter.cli import service_options as shared
from arbiter.cli.options import option
from arbiter.cli.paths import PATH
from arbiter.errors import ArbiterError
from arbiter.keys import Key
from arbiter.nostr.nip19 import npub
from arbiter.service import record
from arbiter.text import printable


@click.command("rotate-key")
@option("--sk-file", type=PATH, metavar="FILE", required=True, help="The new key, made if it is missing.")
@shared.store
def rotate_key(sk_file: Path, **options: Any) -> None:
    """Hand the store over to a new key. The old key's file is not needed, and its rulings stay ours."""
    with record.opened(shared.settings_from(options)) as store:
        old_pubkey = store.meta("pubkey")
        if old_pubkey is None:
            raise ArbiterError("this store belongs to no key yet: check --data or --database")
        was_missing = not sk_file.exists()
        pubkey = Key.load_or_make(sk_file).pubkey
        if pubkey == old_pubkey:
            click.echo(f"The store already belongs to {npub(pubkey)}. Nothing was changed.")
            return
        store.hand_over(pubkey)
    shown = printable(str(sk_file))
    if was_missing:
        click.echo(f"Made a new key in {shown}.")
    click.echo(f"The store now belongs to {npub(pubkey)}, and no longer to {npub(old_pubkey)}.")
    if sk_file.resolve() == Path(options["data"], "key.json").resolve():
        return  # The service reads this file by default, so there is nothing to move.
    click.echo(
        f"No ruling goes out until the publisher has the new key: move {shown} over its key file, "
        "or start the service with it as --sk-file."
    )
