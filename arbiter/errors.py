"""The exceptions that are shown to a person instead of a traceback."""


class ArbiterError(Exception):
    """Something that the user can put right. The message is one line, and says how."""


class Refusal(ArbiterError):
    """A player's action that would not count, in any game type. Nothing new was published."""

    def __init__(self, why: str, detail: str) -> None:
        super().__init__(f"{why}: {detail}")
        self.why, self.detail = why, detail


def first_of(error: BaseException) -> BaseException:
    """The first real error inside the groups that nested task groups raise."""
    return first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
