"""Reading FILE arguments, for the commands that work offline."""

import gc
import os
from collections.abc import Callable, Sequence

import click

from arbiter.errors import ArbiterError
from arbiter.files import Contents, read_text
from arbiter.text import printable, progress

_MAX_THREADS = 4  # The part of a check that holds the GIL keeps more from helping.


def read_files(names: Sequence[str], read: Callable[[str], str | None] = read_text) -> tuple[Contents, bool]:
    """The verified contents, and whether every file was readable. Problems go to standard error.

    `read` gives a file's text, or None if it has dealt with the file itself.
    """
    gc.disable()  # Events form no cycles, and the collector would walk them all again and again.
    contents, all_read = Contents(), True
    for name in names:
        try:
            if (text := read(name)) is not None:
                contents.read(name, text)
        except ArbiterError as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            all_read = False
    with progress("Verifying", sum(len(batch.events) for batch in contents.batches)) as advance:
        contents.verify(advance, threads=min(os.cpu_count() or 1, _MAX_THREADS))
    gc.freeze()
    gc.enable()
    note = contents.skipped_note()
    if note:
        click.echo(printable(note), err=True)
    return contents, all_read
