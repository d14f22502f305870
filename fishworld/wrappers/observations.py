"""The public wrappers. Each takes any of our interfaces: Gymnasium, PettingZoo or `Simulator`."""

import os
from typing import Any

from fishworld.settings import policy_or_folder
from fishworld.wrappers.adapters import (
    AECAdapter,
    ParallelAdapter,
    SimulatorAdapter,
    SingleAdapter,
    VectorAdapter,
    for_interface,
)


def GridObservation(env: Any) -> Any:  # noqa: N802
    """The six planes as `float32[plane, row, column]`, without the flags."""
    return _wrap(env, "grid")


def UnseenMap(env: Any) -> Any:  # noqa: N802
    """The observation, then a map that is 1 on each cell that the fish has not sensed.

    The map is flat and row-major, with the fish at `(rows // 2, columns // 2)`.
    """
    return _wrap(env, "unseen")


def BeliefMap(env: Any) -> Any:  # noqa: N802
    """The observation, then the belief that a `social` fish would hold, laid out as `UnseenMap`.

    Its peak is 1: divide by its sum for probabilities.
    """
    return _wrap(env, "belief")


def TalkBelief(env: Any) -> Any:  # noqa: N802
    """The observation, then the fish's talk belief, laid out as `BeliefMap`."""
    return _wrap(env, "talk")


def Features(env: Any, inputs: str | None = None, run: str | os.PathLike[str] | None = None) -> Any:  # noqa: N802
    """The inputs of `fishworld train`, turned so that the fish faces up.

    Moves become 0 straight on, 1 right, 2 back and 3 left. `inputs` is "raw" for the neighbours
    alone; "unseen" adds memories of what the fish sensed; "belief", the default, adds a `social`
    fish's belief. With `run`, a run folder or a shipped name, they are that run's, with its map.
    """
    return _wrap(env, "features", inputs=inputs, run=policy_or_folder(run))


def _wrap(env: Any, name: str, **options: Any) -> Any:
    """The view of this name round `env`, through the adapter for its interface."""
    adapters = SingleAdapter, VectorAdapter, ParallelAdapter, AECAdapter, SimulatorAdapter
    return for_interface(env, *adapters)(env, name, **options)
