"""The error with which a player's client turns an action down, in any game type."""

from arbiter.errors import ArbiterError


class Refusal(ArbiterError):
    """An action that would not count. Nothing new was published."""

    def __init__(self, why: str, detail: str) -> None:
        super().__init__(f"{why}: {detail}")
        self.why, self.detail = why, detail
