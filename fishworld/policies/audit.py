# TEMPORARY
from fishworld.policies.randomness import global_generators  # noqa: F401


class NeedsPlainLoopError(Exception):
    pass


class SharedStateError(NeedsPlainLoopError):
    pass
