"""Exact values to compare measured search times with."""

import numpy as np

from fishworld.grid.settings import WorldSettings


def non_social_bound(settings: WorldSettings) -> float:
    """The least mean search time of a fish that learns nothing from others.

    Such a fish can do no better than to uncover a whole strip of new cells with every move.
    """
    side = 2 * settings.sensor_range + 1
    n_cells = settings.shape[0] * settings.shape[1]
    order_uncovered = np.arange(1, n_cells - side**2 + 1)  # Its first square takes no move.
    moves_to_uncover = np.ceil(order_uncovered / side)
    return float(moves_to_uncover.sum() / n_cells)
