"""`arbiter doctor`."""

import asyncio
import sys
from pathlib import Path
from typing import Any

import click

from arbiter.cli import service_options as shared
from arbiter.cli.options import option
from arbiter.cli.paths import PATH_AS_TEXT
from arbiter.service import checkup
from arbiter.service.checkup import CheckResult
from arbiter.text import printable


@click.command()
@shared.relays_or_own
@shared.store
@option("--sk-file", type=PATH_AS_TEXT, metavar="FILE", help="The arbiter's key.  [default: DIR/key.json]")
@shared.work_bits
@shared.max_work_bits
def doctor(work_bits: int | None, **options: Any) -> None:
    """Check the key, the clock, the database, Redis and each relay. Exits with 1 if a check fails.

    It publishes nothing, and changes nothing.
    """
    settings = shared.settings_from(options)
    key_file = Path(settings.sk_file or Path(settings.data) / "key.json")
    key_finding, pubkey = checkup.check_key(key_file, is_default=not settings.sk_file)
    checked = [
        (checkup.check_database(settings, key_file, pubkey), {}),
        checkup.check_redis(settings),
        *asyncio.run(_check_relays(settings.dialled_urls, max(work_bits or 0, settings.max_work_bits))),
    ]
    clock = checkup.check_clock({name: offset for _, offsets in checked for name, offset in offsets.items()})
    findings = [key_finding, clock, *(finding for finding, _ in checked)]
    if not settings.relays:
        findings.append(CheckResult("ok", "relays", "none is given, so `arbiter serve` will run a local one"))
    for level, subject, text in findings:
        click.echo(printable(f"{level:<8}{subject}: {text}"))
    sys.exit(any(finding.level == "failed" for finding in findings))


async def _check_relays(urls: list[str], work_bits: int) -> list[tuple[CheckResult, dict[str, float]]]:
    return await asyncio.gather(*(checkup.check_relay(url, work_bits) for url in urls))
