"""What Fishworld raises when it refuses something. Each is also the built-in error of its kind."""


class UsageError(Exception):
    """A mistake whose message says all that is needed, so commands print no traceback for it."""


class BadValueError(UsageError, ValueError):
    pass


class BadTypeError(UsageError, TypeError):
    pass


class TooLargeError(UsageError, MemoryError):
    pass


class MissingExtraError(UsageError, ImportError):
    """An optional dependency is not installed."""


class DoesNotFitError(BadValueError):
    """A policy cannot act in the environment that it was asked to."""


class BadActionError(BadValueError):
    """An action is outside its space. Nothing was changed."""

    def __init__(self, env: int, agent: int, action: object, allowed: str) -> None:
        super().__init__(env, agent, action, allowed)
        self.env, self.agent, self.action, self.allowed = env, agent, action, allowed

    def __str__(self) -> str:
        whose = f"agent {self.agent} in world {self.env}"
        return f"the action of {whose} must be {self.allowed}, not {self.action}"


class PolicyError(RuntimeError):
    """A user's policy raised its `__cause__`, or returned something that is not an action."""
