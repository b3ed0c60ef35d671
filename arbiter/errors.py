"""The one exception that is shown to a person instead of a traceback."""


class ArbiterError(Exception):
    """Something that the user can put right. The message is one line, and says how."""


def first_of(error: BaseException) -> BaseException:
    """The first real error inside the groups that nested task groups raise."""
    return first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
