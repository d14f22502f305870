"""What a word about a block claims, and whether that is true."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fishworld.baselines.talk.belief import BLOCKS_ACROSS
from fishworld.grid.observation import MAX_COUNT
from fishworld.grid.settings import GridSettings


def block_offsets(topics: ArrayLike, sensor_range: int) -> NDArray[np.int64]:
    """[..., (down, right)]: how far from its speaker the centre of each topic's block lies."""
    rows, columns = np.divmod(np.asarray(topics, np.int64), BLOCKS_ACROSS)
    blocks = np.stack([rows, columns], axis=-1) - BLOCKS_ACROSS // 2
    return np.asarray(blocks * (2 * sensor_range + 1))


def probabilities(values: ArrayLike) -> NDArray[np.float64]:
    """The probability that a message with each of these values gives its block."""
    return np.asarray(np.square(np.divide(values, MAX_COUNT)))


def is_true(
    settings: GridSettings,
    said: NDArray[np.uint8],
    positions: NDArray[np.int16],
    food: NDArray[np.int16],
) -> NDArray[np.bool_]:
    """Which messages are true. Each array has a row for each message.

    A message claims that the food is in its block if it gives the block a probability of over a
    half. Any other claims that the food is not there.
    """
    topics, values = said.T
    centres = positions + block_offsets(topics, settings.sensor_range)
    gaps = (food - centres) % settings.shape
    is_there = np.minimum(gaps, settings.shape - gaps).max(axis=1) <= settings.sensor_range
    return np.asarray(is_there == (probabilities(values) > 0.5))
