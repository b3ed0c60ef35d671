"""Stand-ins for the parts of a running service, for the tests of its health."""

from datetime import UTC, datetime, timedelta

from rq import Worker
from rq.serializers import JSONSerializer
from rq.utils import utcformat

from workers import health
from workers.queue import Queues
from workers.store import coverage


def show_every_part_running(store, bus):
    """For an hour, each role's lock is held and one worker is alive."""
    for role in health.ROLES:
        bus.lock(role, 3600).acquire()
    worker = Worker([Queues(store, bus).disputes], connection=bus.redis, serializer=JSONSerializer)
    worker.register_birth()
    bus.redis.hset(worker.key, "last_heartbeat", utcformat(datetime.now(UTC) + timedelta(hours=1)))


def watch_one_good_relay(store, at):
    (relay,) = coverage.watch(store, ["ws://relay"]).values()
    relay.live_since, relay.heard_at, relay.read_at = at - 99, at, at
    relay.caught_up_at = relay.gapless_at = at
    coverage.save(store, "ws://relay", relay)
