"""Errors that a user can act on. Each says what is wrong, where, and what to do."""


class VtharnessError(Exception):
    """The work failed for a reason other than its input."""

    exit_code = 1


class InputError(VtharnessError):
    """A file, table, column, skill or argument is missing or malformed."""

    exit_code = 2


class AccessError(InputError):
    """A server refused to show what was asked for. That says nothing of the study."""


class WaitingForAnswers(VtharnessError):
    """The study has open questions, so it has no products."""

    exit_code = 3
