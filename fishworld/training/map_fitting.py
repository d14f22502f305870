"""Fitting a learned map's tables, by cross-entropy on the true food cell.

This is the only place where training looks at the food. Searches are logged as they are played,
and each is replayed when it is over, forward for the map and backward for its gradient.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from fishworld.baselines.learned.map_features import MapFeatures
from fishworld.baselines.learned.map_kernels import (
    BIT,
    UNKNOWN,
    Float32Array,
    LearnedMaps,
    Logits,
    MapLayout,
    Rows,
    add_far,
    add_run,
    cell_at,
    exponentiate,
    follow,
    slide,
)
from fishworld.checks import fits_in_memory
from fishworld.grid.torus import COLUMN_STEP, N_MOVES, NO_MOVE, ROW_STEP, opposite
from fishworld.kernels.compiler import Bound, as_int, helper, kernel, vectorised
from fishworld.kernels.vectors import aligned_zeros
from fishworld.protocols import BatchedEnv

MAX_STEPS = 128
"""Of a search, only so many steps are learned from, and no more evidence than fits the log."""
_MAX_EVIDENCE = 2048
_FEW_LOGGED_FISH, _MAX_LOGGED_FISH = 256, 1024
"""Between these, half of the fish are logged."""
_MAX_OF_ONE_INSTANCE = 24
"""The fish of one episode seek the same food, so a few from many episodes teach more."""
SPACING = 4
"""The loss is taken at every fourth step: those between would say nearly the same."""

_SEARCH = np.dtype(
    [
        ("n_steps", np.int32),
        ("is_open", np.int32),
        ("phase", np.int32),
        ("down", np.int32),  # The food, from where the search began.
        ("right", np.int32),
        ("steps", np.int32, (MAX_STEPS + 1, 2)),  # The move, and where its evidence begins.
    ]
)


class Log(NamedTuple):
    """The searches that are being recorded, and the arrays in which they are replayed."""

    slots: Rows
    """[fish]: its place in the log, or -1."""
    searches: NDArray[Any]
    evidence: NDArray[np.int32]
    logits: Logits
    errors: Float32Array
    """[loss, cell]: the loss's gradient at each step that has one, then two rows to work in."""
    gradient: Float32Array
    """Of the tables."""
    gain: NDArray[np.float64]
    """The sum of log2 p(food), and the number of its terms."""


@vectorised
def _normalise(odds: Float32Array) -> None:
    total = np.float32(0)
    for cell in range(len(odds)):
        total += odds[cell]
    share = np.float32(1) / max(total, np.float32(1))
    for cell in range(len(odds)):
        odds[cell] *= share


@helper
def _replay(layout: MapLayout, tables: Logits, log: Log, slot: int) -> None:
    """Add one logged search's gradient: rebuild its map step by step, then go back through it."""
    search, evidence = log.searches[slot], log.evidence[slot]
    steps, down, right = search.steps, as_int(search.down), as_int(search.right)
    last = search.n_steps - 1 - (search.n_steps - 1 - search.phase) % SPACING
    logits, work = log.logits[0], log.logits[1]
    for step in range(last + 1):
        move = as_int(steps[step, 0])
        follow(layout, tables, logits, move, evidence[steps[step, 1] : steps[step + 1, 1]], work)
        down, right = down - ROW_STEP[min(move, NO_MOVE)], right - COLUMN_STEP[min(move, NO_MOVE)]
        if step % SPACING == search.phase:
            error, food = log.errors[step // SPACING], cell_at(layout, down, right)
            exponentiate(work, logits, error)
            _normalise(error)
            log.gain[0] += np.log2(error[food] + 1e-20)
            log.gain[1] += 1
            error[food] -= 1
        else:
            logits, work = work, logits

    later, spare = log.errors[-1], log.errors[-2]
    later[:] = 0
    for step in range(last, -1, -1):
        if step % SPACING == search.phase:
            add_run(later, log.errors[step // SPACING])
        for start in evidence[steps[step, 1] : steps[step + 1, 1]]:
            if start < 0:
                add_far(layout, as_int(start), later, log.gradient, True)
            else:
                add_run(log.gradient[start:], later)
        if steps[step, 0] < N_MOVES:
            slide(layout, later, opposite(as_int(steps[step, 0])), np.float32(0), spare)
            later, spare = spare, later


@kernel
def _log_step(layout: MapLayout, maps: LearnedMaps, log: Log, rows: Rows, to_food: Rows) -> None:
    """Log what each fish has just seen, and replay a search once the next one begins.

    `to_food` is [fish, (down, right)].
    """
    for row in rows:
        slot = log.slots[row]
        if slot < 0:
            continue
        record, search = maps.records[row], log.searches[slot]
        if record.move == NO_MOVE:
            _replay(layout, maps.tables, log, slot)
            search.n_steps, search.is_open = 0, True
            search.phase = (search.phase + 1) % SPACING
            search.down, search.right = to_food[row, 0], to_food[row, 1]
        used, n_new = search.steps[search.n_steps, 1], record.n_evidence
        if search.n_steps == MAX_STEPS or used + n_new > _MAX_EVIDENCE or record.food != UNKNOWN:
            search.is_open = False
        if search.is_open:
            for item in range(n_new):
                log.evidence[slot, used + item] = maps.evidence[row, item]
            search.steps[search.n_steps, 0] = record.move
            search.n_steps += 1
            search.steps[search.n_steps, 1] = used + n_new


class SearchLog:
    """The searches in one batch of instances, and the gradient of those that are over."""

    def __init__(self, features: MapFeatures, env: BatchedEnv) -> None:
        self.features, self._env = features, env
        n_rows, n_cells = features.maps.logits.shape
        slots = np.full(n_rows, -1)
        logged = np.flatnonzero(np.arange(n_rows) % env.n_agents < _MAX_OF_ONE_INSTANCE)
        n_rows = min(len(logged), max(n_rows // 2, _FEW_LOGGED_FISH), _MAX_LOGGED_FISH)
        slots[logged[:n_rows]] = np.arange(n_rows)
        fits_in_memory("the gradient of a learned map", features.maps.tables.nbytes)
        self._log = Log(
            slots=slots,
            searches=np.zeros(n_rows, _SEARCH),
            evidence=np.zeros((n_rows, _MAX_EVIDENCE), np.int32),
            logits=aligned_zeros((2, n_cells), np.int32),
            errors=aligned_zeros((MAX_STEPS // SPACING + 2, n_cells), np.float32),
            gradient=np.zeros(len(features.maps.tables), np.float32),
            gain=np.zeros(2),
        )
        self._log.searches["phase"] = np.arange(n_rows) % SPACING
        self._log_step = Bound(_log_step)

    def watch(self, rows: Rows) -> None:
        """Call this whenever the features have been shown the observations of `rows`."""
        tracks, features = self._env.tracks(), self.features
        self.places = tracks.positions[:, : self._env.n_agents].astype(np.int64).reshape(-1, 2)
        self._to_food = tracks.food.repeat(self._env.n_agents, axis=0) - self.places
        self._log_step.call(features.layout, features.maps, self._log, rows, self._to_food)

    def knowledge(self, rows: Rows) -> NDArray[Any]:
        """log2 of each fish's belief in the true food cell."""
        maps, layout = self.features.maps, self.features.layout
        cells = cell_at(layout, *self._to_food[rows].T)
        return maps.logits[rows, cells] / BIT - np.log2(maps.records["total"][rows])  # type: ignore[no-any-return]

    def take(self) -> tuple[Float32Array, NDArray[np.float64]]:
        """The weights' gradient and `Log.gain`, since the last call."""
        log = self._log
        taken = self.features.gradient(log.gradient), log.gain.copy()
        log.gradient[:] = log.gain[:] = 0
        return taken


class MapFitter:
    """One set of weights, from which the tables of all these logs' batches are made."""

    def __init__(self, logs: Sequence[SearchLog]) -> None:
        self._logs, self._rates = logs, logs[0].features.rates
        # Adam gives each the same pace, so each weight is one of these times its own rate.
        self.parameters = torch.zeros(len(self._rates))
        self.optimizer = torch.optim.Adam(
            [self.parameters], betas=(0.8, 0.98), eps=0.03, fused=True
        )

    @property
    def weights(self) -> Float32Array:
        return self.parameters.numpy() * self._rates  # type: ignore[no-any-return]

    def state_dict(self) -> dict[str, torch.Tensor]:
        return {"parameters": self.parameters}

    def load_state_dict(self, state: dict[str, torch.Tensor]) -> None:
        self.parameters.copy_(state["parameters"])
        self._fill_tables()

    def adopt(self, weights: Float32Array) -> None:
        self.load_state_dict({"parameters": torch.tensor(weights / self._rates)})

    def _fill_tables(self) -> None:
        weights = self.weights
        for log in self._logs:
            log.features.set_weights(weights)

    def update(self, rate: float) -> dict[str, float]:
        """One step of Adam on the searches that have ended since the last."""
        taken = zip(*(log.take() for log in self._logs), strict=True)
        gradient, gain = (functools.reduce(np.add, each) for each in taken)
        self.parameters.grad = torch.from_numpy(gradient)
        self.optimizer.param_groups[0]["lr"] = rate
        self.optimizer.step()
        self._fill_tables()
        return {"train/map_loss": -gain[0] / gain[1]} if gain[1] else {}
