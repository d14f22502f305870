"""What Fishworld raises when it refuses something. Each is also the built-in error of its kind."""


class UsageError(Exception):
    """A mistake whose message says all that is needed, so commands print no traceback for it."""


class BadValueError(UsageError, ValueError):
    """A value is not among those allowed."""


class BadTypeError(UsageError, TypeError):
    """A value is of the wrong kind."""


class TooLargeError(UsageError, MemoryError):
    """What was asked for would not fit in the free memory."""


class MissingExtraError(UsageError, ImportError):
    """An optional dependency is not installed."""


class DoesNotFitError(BadValueError):
    """A policy cannot act in the environment that it was asked to."""


class BadActionError(BadValueError, TypeError):
    """An action is outside its space. Nothing was changed."""


class PolicyError(RuntimeError):
    """A user's policy raised its `__cause__`, or returned something that is not an action."""


class UndersampledWarning(UserWarning):
    """An estimate of information may still be biased."""


class RuleError(BadValueError):
    """A rule of a fish environment cannot be compiled, or breaks the contract."""
