"""The one exception that is shown to a person instead of a traceback."""


class ArbiterError(Exception):
    """Something that the user can put right. The message is one line, and says how."""
