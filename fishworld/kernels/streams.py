"""The random numbers that kernels use, from the generator SplitMix64.

A **stream** is a sequence of random numbers whose whole state is one `uint64`, so it can be kept in
an array beside an instance or a fish. `draw` takes 64 random bits from a stream, and `below` and
`uniform` turn such bits into a number.

A **key** is a `uint64` from which `branch` derives any number of further keys, as JAX's `fold_in`
does. Any key can start a stream. That is how a seed gives each episode a stream of its own, which
does not depend on how many numbers the other episodes have drawn.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.checks import seed_or_entropy
from fishworld.kernels.compiler import inline, kernel

Record = Any
"""One element of a structured array, whose fields kernels read as attributes."""

Key = np.uint64

# SplitMix64's constants. They are typed, because uint64 mixed with a plain integer is not uint64.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST_FACTOR = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_FACTOR = np.uint64(0x94D049BB133111EB)


@inline
def scramble(key: Key) -> Key:
    """Mix a key's bits, so that neighbouring keys give unrelated results."""
    key = (key ^ (key >> np.uint64(30))) * _FIRST_FACTOR
    key = (key ^ (key >> np.uint64(27))) * _SECOND_FACTOR
    return key ^ (key >> np.uint64(31))


@inline
def branch(key: Key, index: int) -> Key:
    """The `index`-th key below `key`: random bits, or the start of an independent stream."""
    return scramble(scramble(key) + np.uint64(index + 1) * _GOLDEN)


@inline
def draw(owner: Record) -> Key:
    """Advance `owner.stream` and return 64 random bits."""
    owner.stream += _GOLDEN
    return scramble(owner.stream)


@inline
def below(bits: Key, count: int) -> int:
    """A uniform integer in [0, count)."""
    # Read the top 32 bits as a fraction, and multiply it by `count`.
    return np.int64(((bits >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32))  # type: ignore[return-value]


@inline
def uniform(bits: Key) -> float:
    """A uniform number in [0, 1)."""
    # The top 53 bits are as many as a float64 can hold.
    return np.float64(bits >> np.uint64(11)) * 2.0**-53


@kernel
def _fill_branches(key: Key, purpose: int, first: int, streams: NDArray[np.uint64]) -> None:
    for offset in range(len(streams)):
        streams[offset] = branch(branch(key, purpose), first + offset)


# Each purpose has its own streams, so that no evaluation meets an episode that training has seen.
ENVIRONMENT, EVALUATION, POLICY, FITTING = range(4)
_LARGE_SEED = 2**63 - 2
"""Seeds from this one up are too large for a kernel's integers, and are hashed instead."""


def streams_for(purpose: int, seed: int, first: int, count: int) -> NDArray[np.uint64]:
    """`count` streams of a seed, for one of the purposes above, numbered from `first`.

    A stream is the same whichever others are asked for with it.
    """
    streams = np.empty(count, np.uint64)
    key = np.uint64(seed) if seed < 2**64 else _hashed(seed)
    _fill_branches(key, purpose, first, streams)
    return streams


def environment_streams(seed: object, count: int) -> NDArray[np.uint64]:
    """A stream for each of `count` instances, seeded with `seed`, `seed + 1` and so on.

    If `seed` is None, the first seed is drawn from the operating system's randomness.
    """
    first = seed_or_entropy(seed)
    # An ordinary seed is the number of a stream. Those that are too large for that are hashed.
    n_small = min(max(_LARGE_SEED - first, 0), count)
    small = streams_for(ENVIRONMENT, 0, min(first, _LARGE_SEED), n_small)
    large = np.array([_hashed(first + offset) for offset in range(n_small, count)], np.uint64)
    return np.concatenate([small, large])


def _hashed(seed: int) -> Key:
    """A key from a seed of any size."""
    return np.uint64(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])
