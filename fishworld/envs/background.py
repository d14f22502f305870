"""Worlds in which some of the other fish are guests, moved by policies that run in Python."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines import learned
from fishworld.baselines.observer import FishPolicy
from fishworld.envs.search.batch import REFUSE, Actions, Mask
from fishworld.envs.search.checks import checked_moves
from fishworld.envs.search.env import Engine
from fishworld.envs.search.state import Timestep, new_timestep
from fishworld.grid.observation import Observation
from fishworld.grid.settings import SCRIPTED, WorldSettings


def has_guests(settings: WorldSettings) -> bool:
    return any(policy not in SCRIPTED for policy, _ in settings.mix)


def new_engine(settings: WorldSettings, n_worlds: int) -> Engine:
    return (GuestEngine if has_guests(settings) else Engine)(settings, n_worlds)


def ask(
    policy: Callable[..., Any], observations: Observation, active: Mask, streams: NDArray[np.uint64]
) -> Actions:
    """A batched policy's actions. Those of rows that are not `due` mean nothing."""
    rows = observations * active[:, None]
    if getattr(policy, "takes_streams", False):
        return checked_moves(policy(rows, streams=streams), active.shape)
    # Users' functions need not know about blank rows: they see a lone fish that is beginning.
    rows[:, -1] |= ~active
    return checked_moves(policy(rows), active.shape)


class GuestEngine(Engine):
    """The kernels steer the guests like focal fish. Callers see the focal fish only."""

    def __init__(self, settings: WorldSettings, n_worlds: int) -> None:
        self._guests: list[tuple[slice, Callable[..., Any]]] = []
        first = settings.n_focal
        for source, count in settings.mix:
            if source not in SCRIPTED:
                policy = (
                    copy.deepcopy(source) if callable(source) else learned.load(source, settings)
                )
                if isinstance(policy, FishPolicy):
                    policy.check_fits(settings)
                self._guests += [(slice(first, first + count), policy)] * (count > 0)
                first += count
        super().__init__(settings, n_worlds)
        self._everything = new_timestep(self.n_worlds * first, len(self.state.sensed))
        self._actions = np.zeros((self.n_worlds, first), np.int64)

    def write_report(self, mask: Mask, report: Timestep) -> None:
        super().write_report(mask, self._everything)
        self._copy_focal_rows(mask, report)

    def begin(self, mask: Mask, *arguments: Any, **keywords: Any) -> None:
        super().begin(mask, *arguments, **keywords)
        super().write_report(mask, self._everything)

    def step(self, actions: Actions, report: Timestep, when_over: int, reused: bool) -> int:
        # Checked first, so that a refused step leaves the guests' memories unchanged.
        self.check_step(actions, when_over)
        self._actions[:, : self.settings.n_focal] = self._by_world(actions)
        observations = self._by_world(self._everything.observations)
        active, streams = self.active(self._actions.shape[1]), self.policy_streams()
        for fish, policy in self._guests:
            rows = observations[:, fish].reshape(-1, observations.shape[2])
            moves = ask(policy, rows, active[:, fish].ravel(), streams[:, fish].ravel())
            self._actions[:, fish] = self._by_world(moves)
        n_finished = super().step(self._actions.ravel(), self._everything, when_over, True)
        self._copy_focal_rows(self.everyone, report)
        return n_finished

    def stepper(self, actions: Actions, report: Timestep) -> Callable[[], int]:
        return partial(self.step, actions, report, REFUSE, True)

    def _by_world(self, rows: Any) -> NDArray[Any]:
        return np.reshape(rows, (self.n_worlds, -1, *rows.shape[1:]))

    def _copy_focal_rows(self, mask: Mask, report: Timestep) -> None:
        for everything, focal in zip(self._everything, report, strict=True):
            self._by_world(focal)[mask] = self._by_world(everything)[mask, : self.settings.n_focal]
