"""What no fish sees: the whole of a batch's worlds, for a central critic and for analysis."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from fishworld.baselines.talk.belief import SILENCE
from fishworld.baselines.trust.claims import has_claims
from fishworld.envs.fish.state import State
from fishworld.envs.talk.channel import messages
from fishworld.grid.actions import action_sizes
from fishworld.grid.observation import MAX_COUNT
from fishworld.grid.rules import Field, Rules
from fishworld.grid.torus import STAY
from fishworld.grid.world import policy_stream
from fishworld.kernels.compiler import kernel
from fishworld.protocols import Mask, Streams

Group = tuple[NDArray[Any], dict[str, tuple[float, float]]]
"""Records that begin [env], and the bounds of each field that `state()` shows of them."""


def said(state: State, settings: Any) -> NDArray[np.uint8]:
    """[env, fish, (word, value)]: talk's value, 255 for a claim, or else the fish's voice.

    A fish that finished earlier is silent.
    """
    fish, silence = state.fish, action_sizes(settings)[1] - 1
    if state.talk is not None:
        sent = messages(state.talk, len(state.worlds))
    else:
        sent = np.stack([fish["word"], fish["voice"]], axis=-1)
        if has_claims(settings):
            sent[fish["word"] != silence, 1] = MAX_COUNT
    sent[fish["steps"] != state.worlds["steps"][:, None]] = silence, 0
    return sent


def _bounds(records: NDArray[Any], fields: Mapping[str, Any], settings: Any) -> Iterator[Any]:
    for name, field in fields.items():
        kind = records.dtype[name].base
        if isinstance(field, Field) and field.highest:
            yield name, (0, field.highest(settings))
        elif not isinstance(field, Field) or field.in_state:
            ends = np.iinfo(kind) if kind.kind in "iu" else np.finfo(np.float32)
            yield name, (0, 1) if kind.kind == "b" else (ends.min, ends.max)


def _groups(state: State, settings: Any) -> list[Group]:
    rules: Rules = settings.game.rules
    place = {"row": (0, state.torus.rows - 1), "column": (0, state.torus.columns - 1)}
    fish = (
        place | {"last_move": (0, STAY)} | ({"finished": (0, 1)} if rules.functions.is_done else {})
    )
    if not rules.talks:
        sizes = zip(("word", "voice"), action_sizes(settings)[1:], strict=False)
        fish |= {name: (0, size - 1) for name, size in sizes}
    cell = dict.fromkeys(state.cells.dtype.names or (), np.uint8) | dict(rules.cell_fields)
    groups = [
        (state.foods, place),
        (state.landmarks, place),
        (state.worlds, dict(_bounds(state.worlds, rules.world_fields, settings))),
        (state.fish, fish | dict(_bounds(state.fish, rules.fish_fields, settings))),
        (state.cells, dict(_bounds(state.cells, cell, settings))),
    ]
    if rules.talks:
        sent = said(state, settings).view([("topic", np.uint8), ("value", np.uint8)])
        groups.append((sent, {"topic": (0, SILENCE), "value": (0, MAX_COUNT)}))
    return [(records, bounds) for records, bounds in groups if bounds and records.size]


def state_space(state: State, settings: Any) -> spaces.Box:
    """In 16 bits, if that holds it."""
    ends, is_whole = [], True
    for records, bounds in _groups(state, settings):
        sizes = [math.prod(records.dtype[name].shape) for name in bounds]
        ends.append(np.tile(np.repeat([*bounds.values()], sizes, 0), (records[:1].size, 1)))
        is_whole &= all(records.dtype[name].base.kind != "f" for name in bounds)
    low, high = np.concatenate(ends).T
    kind = np.int16 if is_whole and low.min() >= -(2**15) and high.max() < 2**15 else np.float32
    return spaces.Box(low.astype(kind), np.maximum(high, 1).astype(kind), dtype=kind)


def state_layout(state: State, settings: Any) -> dict[str, slice | NDArray[np.int64]]:
    """Where the food, each landmark, the fish's positions and each field lie in `whole_state`."""
    layout: dict[str, slice | NDArray[np.int64]] = {}
    start = 0
    for records, bounds in _groups(state, settings):
        sizes = [math.prod(records.dtype[name].shape) for name in bounds]
        indexes = start + np.arange(records[:1].size * sum(sizes)).reshape(-1, sum(sizes))
        start += indexes.size
        parts = dict(zip(bounds, np.split(indexes, np.cumsum(sizes)[:-1], axis=1), strict=True))
        if records is state.foods:
            parts = {"food": indexes}
        elif records is state.landmarks:
            parts = dict(zip(settings.game.rules.landmarks, indexes, strict=True))
        elif records is state.fish:
            parts = {"positions": np.hstack([parts.pop("row"), parts.pop("column")]), **parts}
        for name, part in parts.items():
            layout[name] = _as_slice(part.ravel())
    return layout


def _as_slice(indexes: NDArray[np.int64]) -> slice | NDArray[np.int64]:
    """The slice that takes these entries, if they are evenly spaced, and otherwise themselves."""
    first, last = int(indexes[0]), int(indexes[-1])
    gaps = set(np.diff(indexes).tolist())
    if gaps <= {1}:
        return slice(first, last + 1)
    return slice(first, last + 1, gaps.pop()) if len(gaps) == 1 else indexes


def whole_state(state: State, settings: Any, dtype: Any) -> NDArray[Any]:
    """[env, entry]: the foods and landmarks, the world's fields, each fish, each cell, and talk."""
    groups = _groups(state, settings)
    parts = [
        np.hstack([records[name].reshape(records.size, -1) for name in bounds])
        for records, bounds in groups
    ]
    rows = [part.reshape(len(state.worlds), -1) for part in parts]
    return np.concatenate(rows, axis=1, dtype=dtype, casting="unsafe")


@kernel
def fill_tracks(
    fish: NDArray[Any],
    places: NDArray[Any],
    positions: NDArray[np.int16],
    moves: NDArray[np.uint8],
    present: Mask,
    foods: NDArray[np.int16],
) -> None:
    for env in range(len(fish)):
        for number in range(fish.shape[1]):
            one = fish[env, number]
            positions[env, number, 0], positions[env, number, 1] = one.row, one.column
            moves[env, number], present[env, number] = one.last_move, not one.finished
        for food in range(foods.shape[1]):
            foods[env, food, 0], foods[env, food, 1] = (
                places[env, food].row,
                places[env, food].column,
            )


@kernel
def fill_streams(worlds: NDArray[Any], streams: Streams) -> None:
    """The stream that each controlled fish would have had as a scripted one."""
    for env in range(len(worlds)):
        for number in range(streams.shape[1]):
            streams[env, number] = policy_stream(worlds[env], number)
