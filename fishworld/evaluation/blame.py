"""Telling a policy's failure apart from any other error in an evaluation."""

import contextlib
from collections.abc import Iterator

from fishworld.errors import DoesNotFitError, PolicyError, RuleError, UsageError


class PolicyFailedError(PolicyError):
    """A policy has failed in some of a batch's episodes. `rollout.play` finds out in which."""


@contextlib.contextmanager
def blaming_the_policy(whose: str = "") -> Iterator[None]:
    """Raise an error from inside as a `PolicyFailedError`, whose message begins with `whose`."""
    try:
        yield
    except (DoesNotFitError, MemoryError, PolicyError, RuleError):
        raise
    except UsageError as error:
        raise PolicyFailedError(f"{whose}{error}") from None
    except Exception as error:
        raise PolicyFailedError(f"{whose}{type(error).__name__}: {error}") from error
