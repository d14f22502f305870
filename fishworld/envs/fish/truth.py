"""The true state of a batch, which no fish sees: for a central critic, and for analysis."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from fishworld.envs.fish.state import State
from fishworld.grid.actions import action_sizes
from fishworld.grid.observation import MAX_COUNT
from fishworld.grid.rules import Field, Rules
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import STAY
from fishworld.grid.world import next_episode_key, policy_stream
from fishworld.kernels.compiler import kernel
from fishworld.protocols import Mask, StateLayout, Streams

Bounds = dict[str, tuple[float, float]]
"""The lowest and the highest value of each field, by name."""


class _Group(NamedTuple):
    """Records of one kind, which `state()` shows one after another."""

    owner: str
    """What each record stands for: a food, a landmark, an instance, a fish, a cell or a message."""
    records: NDArray[Any]
    """[env, ...]"""
    bounds: Bounds
    """The fields that are shown of each record, in order."""

    @property
    def n_records(self) -> int:
        """How many each instance has."""
        return math.prod(self.records.shape[1:])

    @property
    def field_sizes(self) -> list[int]:
        """How many numbers each field holds, which is 1 unless it is an array."""
        return [math.prod(self.records.dtype[name].shape) for name in self.bounds]


def said(state: State, settings: WorldSettings) -> NDArray[np.uint8]:
    """[env, fish, (word, value)]: what each fish has just said. One that is gone is silent.

    The value is the one that a channel has filled in, or the game's `word_value`, or the voice.
    """
    rules: Rules = settings.game.rules
    fish = state.fish
    silence = action_sizes(settings)[1] - 1
    if rules.channel is not None:
        sent = rules.channel.sent(state.channel).reshape(*fish.shape, 2)
    else:
        sent = np.stack([fish["word"], fish["voice"]], axis=-1)
        if settings.game.word_value is not None:
            sent[fish["word"] != silence, 1] = settings.game.word_value
    finished_earlier = fish["steps"] != state.worlds["steps"][:, None]
    sent[finished_earlier] = silence, 0
    return sent


def _declared_bounds(
    records: NDArray[Any], fields: Mapping[str, Any], settings: WorldSettings
) -> Bounds:
    """The bounds of those declared fields that `state()` shows."""
    bounds: Bounds = {}
    for name, field in fields.items():
        kind = records.dtype[name].base
        if isinstance(field, Field) and field.highest:
            bounds[name] = 0, field.highest(settings)
        elif isinstance(field, Field) and not field.in_state:
            continue
        elif kind.kind == "b":
            bounds[name] = 0, 1
        elif kind.kind == "f":
            bounds[name] = float(np.finfo(np.float32).min), float(np.finfo(np.float32).max)
        else:
            bounds[name] = np.iinfo(kind).min, np.iinfo(kind).max
    return bounds


def _groups(state: State, settings: WorldSettings) -> list[_Group]:
    """All that `state()` shows, in its order."""
    rules: Rules = settings.game.rules
    word_sizes = action_sizes(settings)[1:]
    position: Bounds = {"row": (0, state.torus.rows - 1), "column": (0, state.torus.columns - 1)}

    of_fish = position | {"last_move": (0, STAY)}
    if rules.functions.is_done is not None:
        of_fish["finished"] = 0, 1
    if rules.channel is None:
        for name, size in zip(("word", "voice"), word_sizes, strict=False):
            of_fish[name] = 0, size - 1
    of_fish |= _declared_bounds(state.fish, rules.fish_fields, settings)

    cell_fields = dict.fromkeys(state.cells.dtype.names or (), np.uint8) | dict(rules.cell_fields)
    groups = [
        _Group("food", state.foods, position),
        _Group("landmark", state.landmarks, position),
        _Group("world", state.worlds, _declared_bounds(state.worlds, rules.world_fields, settings)),
        _Group("fish", state.fish, of_fish),
        _Group("cell", state.cells, _declared_bounds(state.cells, cell_fields, settings)),
    ]
    if rules.channel is not None:
        word, value = rules.channel.names
        messages = said(state, settings).view([(word, np.uint8), (value, np.uint8)])
        bounds: Bounds = {word: (0, word_sizes[0] - 1), value: (0, MAX_COUNT)}
        groups.append(_Group("message", messages, bounds))
    return [group for group in groups if group.bounds and group.records.size]


def whole_state(state: State, settings: WorldSettings, dtype: Any) -> NDArray[Any]:
    """[env, entry]: the foods, landmarks, instance's fields, each fish and cell, and messages."""
    parts = []
    for _, records, bounds in _groups(state, settings):
        by_record = np.hstack([records[name].reshape(records.size, -1) for name in bounds])
        parts.append(by_record.reshape(len(state.worlds), -1))
    return np.concatenate(parts, axis=1, dtype=dtype, casting="unsafe")


def state_space(state: State, settings: WorldSettings) -> spaces.Box:
    """The space of a row of `whole_state`: of 16-bit integers if those hold it, or else floats."""
    all_bounds = []
    has_fractions = False
    for group in _groups(state, settings):
        of_record = np.repeat(list(group.bounds.values()), group.field_sizes, axis=0)
        all_bounds.append(np.tile(of_record, (group.n_records, 1)))
        has_fractions |= any(group.records.dtype[name].base.kind == "f" for name in group.bounds)
    low, high = np.concatenate(all_bounds).T
    fits_16_bits = not has_fractions and low.min() >= -(2**15) and high.max() < 2**15
    kind = np.int16 if fits_16_bits else np.float32
    return spaces.Box(low.astype(kind), np.maximum(high, 1).astype(kind), dtype=kind)


def state_layout(state: State, settings: WorldSettings) -> StateLayout:
    """Where the food, each landmark, the fish's positions and each field lie in `whole_state`.

    A name that an earlier part has taken gets its owner in front, as in "fish.energy".
    """
    layout: dict[str, slice | NDArray[np.int64]] = {}
    start = 0
    for group in _groups(state, settings):
        n_entries = group.n_records * sum(group.field_sizes)
        indexes = np.arange(start, start + n_entries).reshape(group.n_records, -1)
        start += n_entries
        for name, part in _named_parts(group, indexes, settings).items():
            key = f"{group.owner}.{name}" if name in layout else name
            layout[key] = _as_slice(part.ravel())
    return layout


def _named_parts(
    group: _Group, indexes: NDArray[np.int64], settings: WorldSettings
) -> dict[str, NDArray[np.int64]]:
    """Share out a group's [record, entry] indexes among the names that users know."""
    if group.owner == "food":
        return {"food": indexes}
    if group.owner == "landmark":
        return dict(zip(settings.game.rules.landmarks, indexes, strict=True))
    columns = np.split(indexes, np.cumsum(group.field_sizes)[:-1], axis=1)
    fields = dict(zip(group.bounds, columns, strict=True))
    if group.owner != "fish":
        return fields
    positions = np.hstack([fields.pop("row"), fields.pop("column")])
    if "positions" in fields:
        fields["fish.positions"] = fields.pop("positions")
    return {"positions": positions, **fields}


def _as_slice(indexes: NDArray[np.int64]) -> slice | NDArray[np.int64]:
    """The slice that takes these entries, if they are evenly spaced, and otherwise themselves."""
    gaps = np.diff(indexes)
    if (gaps != gaps[:1]).any():
        return indexes
    stride = None if (gaps == 1).all() else int(gaps[0])
    return slice(int(indexes[0]), int(indexes[-1]) + 1, stride)


@kernel
def fill_tracks(
    fish: NDArray[Any],
    foods: NDArray[Any],
    positions: NDArray[np.int16],
    last_moves: NDArray[np.uint8],
    present: Mask,
    food_positions: NDArray[np.int16],
) -> None:
    """Copy what `Tracks` holds from the records of the fish and the foods."""
    for env in range(len(fish)):
        for number in range(fish.shape[1]):
            one = fish[env, number]
            positions[env, number, 0] = one.row
            positions[env, number, 1] = one.column
            last_moves[env, number] = one.last_move
            present[env, number] = not one.finished
        for number in range(foods.shape[1]):
            food_positions[env, number, 0] = foods[env, number].row
            food_positions[env, number, 1] = foods[env, number].column


@kernel
def fill_streams(worlds: NDArray[Any], streams: Streams) -> None:
    """[env, fish]: the stream of each fish's policy in the episode that is being played."""
    for env in range(len(worlds)):
        for number in range(streams.shape[1]):
            streams[env, number] = policy_stream(worlds[env], number)


@kernel
def foresee_keys(worlds: NDArray[Any]) -> None:
    """Give these spare records the keys that their next episodes would have."""
    for world in worlds:
        world.key = next_episode_key(world)
