"""The error that a user's mistake raises."""


class InputError(ValueError):
    """Input that cannot be used. The message says what is wrong and what to do about it."""
