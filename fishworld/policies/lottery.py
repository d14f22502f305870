# TEMPORARY
from fishworld.policies.mapping import MixtureSampler as Lottery  # noqa: F401
from fishworld.policies.mapping import PolicyMapping as Lineup  # noqa: F401
