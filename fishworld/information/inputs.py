"""Checks on the arrays that users pass to the library."""

import numpy as np

from fishworld.errors import BadValueError
from fishworld.kernels.vectors import Floats as Floats


def batch_shape(**arrays: tuple[Floats, int]) -> tuple[int, ...]:
    """The broadcast leading shape of arrays, each given with its number of trailing axes."""
    try:
        return np.broadcast_shapes(*(array.shape[:-axes] for array, axes in arrays.values()))
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, (array, _) in arrays.items())
        raise BadValueError(f"the leading (batch) axes do not match: {shapes}") from None


def same_situations(**arrays: Floats) -> None:
    """Refuse arrays whose last axes differ. NumPy would silently stretch one of length 1."""
    if len({array.shape[-1] for array in arrays.values()}) > 1:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise BadValueError(f"the last axis must list the same situations, but shapes are {shapes}")


def matching_vectors(**arrays: Floats) -> None:
    same_situations(**arrays)
    batch_shape(**{name: (array, 1) for name, array in arrays.items()})
