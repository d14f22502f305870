"""Loops over one vector, each written so that it compiles to vector instructions."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.kernels.compiler import inline, kernel, prefetch, vectorised

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Reals = NDArray[np.float32] | Floats
"""Summed in double precision, so that no processor's order of adding changes a fish's move."""

_CACHE_LINE = 64
_MOST_PREFETCHED = 2048
_SMALLEST_EXPONENT = -708.0  # Below this the result is denormal, and slow.
_LOG2_E = 1 / math.log(2)
_LN2_HEAD, _LN2_TAIL = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_ROUNDER = 1.5 * 2.0**52  # Adding this leaves the nearest integer in the lowest bits.
_TAYLOR = tuple(1 / math.factorial(order) for order in range(14))


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """Zeros that start on a cache line. A vector that straddles two lines loads half as fast."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(n_bytes + _CACHE_LINE, np.uint8)
    first = -room.ctypes.data % _CACHE_LINE
    return room[first : first + n_bytes].view(dtype).reshape(shape)  # type: ignore[no-any-return]


@inline
def _exp(exponent: float) -> float:
    """exp to within two units in the last place. The C library's cannot be vectorised.

    It splits the exponent into `doublings * ln 2 + rest`, sums the Taylor series of the small rest,
    and builds the power of two directly from its bits.
    """
    shifted = exponent * _LOG2_E + _ROUNDER
    doublings = shifted - _ROUNDER
    rest = exponent - doublings * _LN2_HEAD - doublings * _LN2_TAIL
    square = rest * rest
    even, odd = _TAYLOR[12], _TAYLOR[13]
    for order in range(10, 0, -2):
        even = even * square + _TAYLOR[order]
        odd = odd * square + _TAYLOR[order + 1]
    power_of_two = np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)
    result = (1.0 + (rest + square * (even + odd * rest))) * power_of_two
    return 0.0 if exponent < _SMALLEST_EXPONENT else result


@kernel
def exponentiate(exponents: Floats, out: Floats) -> None:
    """`out = exp(exponents)`, for exponents up to 700."""
    for index in range(len(exponents)):
        out[index] = _exp(exponents[index])


@vectorised
def total(values: Reals) -> float:
    result = 0.0
    for index in range(len(values)):
        result += values[index]
    return result


@vectorised
def dot(first: Reals, second: Reals) -> float:
    result = 0.0
    for index in range(len(first)):
        result += first[index] * second[index]
    return result


@vectorised
def weighted_dot(weights: Floats, first: Floats, second: Floats) -> float:
    result = 0.0
    for index in range(len(weights)):
        result += weights[index] * first[index] * second[index]
    return result


@inline
def extremes(values: Floats) -> tuple[float, float]:
    """The lowest and the highest value."""
    lowest = highest = values[0]
    for index in range(len(values)):
        lowest, highest = min(lowest, values[index]), max(highest, values[index])
    return lowest, highest


@inline
def fill(out: Reals, value: float) -> None:
    for index in range(len(out)):
        out[index] = value


@inline
def rescale(values: Floats, factor: float, shift: float) -> None:
    """`values = values * factor + shift`, in place."""
    for index in range(len(values)):
        values[index] = values[index] * factor + shift


@inline
def add_multiple(out: Floats, factor: float, values: Floats) -> None:
    """`out += factor * values`."""
    for index in range(len(out)):
        out[index] += factor * values[index]


@inline
def copy(values: NDArray[Any], out: NDArray[Any]) -> None:
    for index in range(len(values)):
        out[index] = values[index]


@inline
def prefetch_all(cells: NDArray[Any]) -> None:
    """Start loading an array of four-byte cells into the processor's cache, up to a limit."""
    for cell in range(0, min(len(cells), _MOST_PREFETCHED), _CACHE_LINE // 4):
        prefetch(cells, cell)


@inline
def load_eight(values: NDArray[np.uint8], start: int) -> np.uint64:
    """Read eight bytes as one number, in what compiles to one instruction."""
    word = np.uint64(0)
    for offset in range(8):
        word |= np.uint64(values[np.uint64(start + offset)]) << np.uint64(8 * offset)
    return word


@inline
def store_eight(values: NDArray[np.uint8], start: int, word: np.uint64) -> None:
    """Write one number as eight bytes, in what compiles to one instruction."""
    for offset in range(8):
        values[np.uint64(start + offset)] = word >> np.uint64(8 * offset) & np.uint64(255)


@kernel
def normalise(values: Floats) -> None:
    """Scale the values, in place, so that they sum to 1."""
    rescale(values, 1.0 / total(values), 0.0)


@kernel
def softmax(logs: Floats, probabilities: Floats) -> None:
    """Shift `logs` to be log-probabilities, and write those probabilities."""
    rescale(logs, 1.0, -extremes(logs)[1])
    exponentiate(logs, probabilities)
    mass = total(probabilities)
    rescale(probabilities, 1.0 / mass, 0.0)
    rescale(logs, 1.0, -np.log(mass))


@kernel
def logarithm(values: Floats, out: Floats) -> None:
    for index in range(len(values)):
        out[index] = np.log(values[index])
