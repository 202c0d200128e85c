"""The errors that a user can cause or must act on. Every face shows them without a traceback."""


class Problem(Exception):
    """Something that cannot be done as asked.

    The message is for the person who asked and may repeat their input, so it is never stored or logged.
    The code is safe for both.
    """

    code = "invalid"

    def __init__(self, message: str, *, code: str | None = None, field: str | None = None) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.field = field


class Invalid(Problem):
    """The input is wrong."""


class TooLarge(Invalid):
    code = "too_large"


class NotFound(Problem):
    code = "not_found"


class Refused(Problem):
    """The input is sound, but a rule or the present state forbids the action."""

    code = "refused"


class Forbidden(Refused):
    """This actor may not do it."""

    code = "forbidden"
