"""`arbiter doctor`."""

import asyncio
import sys
from pathlib import Path

import click

from arbiter.cli import service_options as shared
from arbiter.cli.options import option
from arbiter.cli.paths import PATH_AS_TEXT
from arbiter.service import checkup
from arbiter.service.checkup import CheckResult
from arbiter.text import printable


@click.command()
@shared.relays_or_own
@shared.data
@shared.redis_or_private
@option("--sk-file", type=PATH_AS_TEXT, metavar="FILE", help="The arbiter's key.  [default: DIR/key.json]")
@shared.work_bits
@shared.max_work_bits
def doctor(
    relays: list[str],
    data: str,
    redis: str | None,
    sk_file: str | None,
    work_bits: int | None,
    max_work_bits: int,
) -> None:
    """Check the key, the clock, Redis and each relay, publishing nothing. Exits with 1 if a check fails."""
    key_file = Path(sk_file or Path(data) / "key.json")
    key_finding, pubkey = checkup.check_key(key_file, is_default=sk_file is None)
    checked = [
        checkup.check_redis(redis, Path(data), key_file, pubkey),
        *asyncio.run(_check_relays(relays, max(work_bits or 0, max_work_bits))),
    ]
    clock = checkup.check_clock({name: offset for _, offsets in checked for name, offset in offsets.items()})
    findings = [key_finding, clock, *(finding for finding, _ in checked)]
    if not relays:
        findings.append(CheckResult("ok", "relays", "none is given, so `arbiter serve` will run a local one"))
    for level, subject, text in findings:
        click.echo(printable(f"{level:<8}{subject}: {text}"))
    sys.exit(any(finding.level == "failed" for finding in findings))


async def _check_relays(urls: list[str], work_bits: int) -> list[tuple[CheckResult, dict[str, float]]]:
    return await asyncio.gather(*(checkup.check_relay(url, work_bits) for url in urls))
