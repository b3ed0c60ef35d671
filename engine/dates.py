"""Times as people read them."""

from datetime import UTC, datetime

from engine.events import MAX_DATE

_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))


def utc(moment: float) -> str:
    if moment > MAX_DATE:
        return f"{int(moment)} (which may be in milliseconds, not seconds)"
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def duration(seconds: float, units: int = 2) -> str:
    """Such as `5 hours 7 minutes`: the largest unit and those that follow it, rounded down and unsigned."""
    left = int(abs(seconds))
    fitting = [(name, size) for name, size in _UNITS if left >= size]
    words = []
    for name, size in fitting[:units]:
        count, left = divmod(left, size)
        if count:
            words.append(f"{count:,} {name}{'' if count == 1 else 's'}")
    return " ".join(words) or "0 seconds"
