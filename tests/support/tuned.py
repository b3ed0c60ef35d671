"""`arbiter`, with settings that have no option: python -m tests.support.tuned '{"spacing_s": 0.2}' serve …"""

import json
import sys

from msgspec.structs import replace

from arbiter.cli import main, service_options
from arbiter.relay.urls import is_loopback

tuning = json.loads(sys.argv.pop(1))
untuned = service_options.settings_from


def tuned(options):
    settings = untuned(options)
    assert all(map(is_loopback, settings.relays))
    return replace(settings, **tuning)


service_options.settings_from = tuned
main()
