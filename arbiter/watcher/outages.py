"""After an outage of ours, one relay's word is not enough to say that an event is new.

Say that Bob moves in time while we are down, and we are back after his deadline. A lying relay can answer
first, leave the move out of its reads, and then push it. That `seen` would make Bob late. So until a second
relay has caught up, an event that is dated before the others were listened to again counts as seen when the
outage began, at the latest. A cheat gains nothing, as it could have sent its event during the outage.
"""

from collections.abc import Mapping

from workers.store import coverage
from workers.store.archive import Outage
from workers.store.coverage import RelayState


class Outages:
    def __init__(self) -> None:
        self._states: Mapping[str, RelayState] = {}
        self._heard_until = 0.0

    def watch(self, states: Mapping[str, RelayState]) -> None:
        """The states are the watcher's own, which it keeps current."""
        self._states = states
        read = (state for state in states.values() if state.caught_up_at)
        self._heard_until = max((state.saved_at for state in read), default=0)

    def note_heard(self, url: str, now: float) -> None:
        state = self._states[url]
        if state.is_caught_up(now) and not self._awaited(url, now):
            self._heard_until = max(self._heard_until, state.saved_at)

    def unconfirmed(self, url: str, now: float) -> Outage | None:
        """The one after which only this relay has been heard, if there is one."""
        live_since = self._states[url].live_since
        if live_since is not None and live_since <= self._heard_until:
            return None
        back_at = [state.live_since or now for state in self._awaited(url, now)]
        return Outage(coverage.floor_ms(self._heard_until), min(back_at)) if back_at else None

    def _awaited(self, url: str, now: float) -> list[RelayState]:
        """The other relays that may yet catch up, unless one of them has."""
        others = {name: state for name, state in self._states.items() if name != url}
        if any(state.is_caught_up(now) for state in others.values()):
            return []
        return [others[name] for name in others.keys() - coverage.left_out(self._states, now)]
