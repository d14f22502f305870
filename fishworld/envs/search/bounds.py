"""Exact values to hold measured search times against."""

import numpy as np

from fishworld.grid.settings import WorldSettings


def non_social_bound(settings: WorldSettings) -> float:
    """The least mean search time without social information: a full new strip at every move."""
    side, n_cells = 2 * settings.sensor_range + 1, settings.shape[0] * settings.shape[1]
    order_found = np.arange(1, n_cells - side**2 + 1)
    return float(np.ceil(order_found / side).sum() / n_cells)
