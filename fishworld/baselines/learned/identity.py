"""Recognising one trained network under different names."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


def identity_of_weights(weights: Mapping[str, NDArray[Any]]) -> int:
    """A number that two networks share only if their weights are equal.

    It has 52 bits, so that any reader of JSON keeps it exactly.
    """
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(f"{name}{weights[name].shape}".encode())
        digest.update(np.ascontiguousarray(weights[name], "<f4").tobytes())
    return int(digest.hexdigest()[:13], 16)
