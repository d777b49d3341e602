"""The error for a user's mistake."""


class InputError(ValueError):
    """An option, a file or a case cannot be used. The message is complete without a traceback."""
