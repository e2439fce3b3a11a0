"""The exceptions for a request that is declined with a reason that the user may read."""


class Refused(Exception):
    """What was asked was not done. The text names the cause and the fix, and is safe to show."""


class Conflict(Refused):
    """Somebody or something else got there first."""


class InvalidField(Refused):
    """The fault is in one field of a form, and is shown beside it."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field
