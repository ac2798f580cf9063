"""Exceptions raised for unusable input."""


class InputError(ValueError):
    """Input that cannot be used. The message names the file, row or parameter, and the cause.

    Examples
    --------
    >>> from pathboost import InputError, read_dataset
    >>> try:
    ...     read_dataset("missing.csv")
    ... except InputError as error:
    ...     print("missing.csv" in str(error))
    True
    """


class PositionalJoinRequiredError(InputError):
    """A table and structures share no id but have equal lengths, so the user may choose to join by position."""


class LimitError(InputError):
    """Input that exceeds a documented limit. Unlike one unreadable file among many, it aborts the read."""
