"""What a game type tells the ratings."""

from typing import Any, Protocol


class RatingRules(Protocol):
    """Each game type's `rating` module has these names."""

    @property
    def VERDICT(self) -> type[Any]:
        """The struct that its stored verdicts are read into."""
