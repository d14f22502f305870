"""A batch of worlds and the kernels bound to it: what every Fishworld interface drives."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from fishworld.baselines.scripted import Codes, codes_for
from fishworld.checks import whole_number
from fishworld.envs.search import batch
from fishworld.envs.search.batch import Actions, Mask
from fishworld.envs.search.checks import ALLOWED_MOVES, checked_layout
from fishworld.envs.search.state import Timestep, new_state, new_timestep
from fishworld.grid.observation import MAX_COUNT, observation_length
from fishworld.grid.settings import SCRIPTED, WorldSettings
from fishworld.grid.torus import N_MOVES
from fishworld.kernels.compiler import Bound, bind
from fishworld.rendering.scene import Scene

MAX_WORLDS = 10**8


def observation_space(settings: WorldSettings) -> "spaces.Box[Any]":
    return spaces.Box(0, MAX_COUNT, (observation_length(settings.sensor_range),), np.uint8)


def action_space() -> spaces.Discrete[np.int64]:
    return spaces.Discrete(N_MOVES)


def scripted_others(settings: WorldSettings) -> Codes:
    """The policy codes of the other fish that the kernels move themselves."""
    scripted = [(name, count) for name, count in settings.mix if name in SCRIPTED]
    return np.repeat(codes_for(str(name) for name, _ in scripted), [count for _, count in scripted])


class Engine:
    """Reports and actions have one row for each focal fish, world after world."""

    def __init__(self, settings: WorldSettings, n_worlds: int) -> None:
        self.settings = settings
        self.n_worlds = whole_number("the number of worlds", n_worlds, 1, MAX_WORLDS)
        self.state, self.beliefs = new_state(settings, self.n_worlds, scripted_others(settings))
        self.everyone = np.ones(self.n_worlds, np.bool_)
        self.started = False
        self._step = Bound(batch.step_worlds)
        self._begin = Bound(batch.begin_worlds)
        self._report = Bound(batch.report_worlds)

    def new_timestep(self) -> Timestep:
        return new_timestep(self.n_worlds * self.settings.n_focal, len(self.state.sensed))

    def begin(
        self,
        mask: Mask,
        options: Mapping[str, Any] | None = None,
        streams: NDArray[np.uint64] | None = None,
        seeded: Mask | None = None,
    ) -> None:
        """Reset the `mask` worlds. The `seeded` ones (or those) first take their `streams`."""
        layout = checked_layout(options, self.settings)
        if streams is not None:
            np.copyto(
                self.state.worlds["stream"], streams, where=mask if seeded is None else seeded
            )
        self._begin.call(self.state, mask, layout)
        self.started = True

    def write_report(self, mask: Mask, out: Timestep) -> None:
        self._report.call(self.state, mask, out)

    def step(self, actions: Actions, out: Timestep, when_over: int, reused: bool) -> int:
        """See `batch.step_worlds`. Returns 0 only if no focal fish finished."""
        outcome = self._step.call(self.state, self.beliefs, actions, out, when_over, reused)
        if outcome == batch.REFUSED:
            self.check_step(actions, when_over)
        return outcome

    def stepper(self, actions: Actions, out: Timestep) -> Callable[[], int]:
        """`step` for fixed arrays, with no Python in between. It may return `batch.REFUSED`."""
        arguments = self.state, self.beliefs, actions, out, batch.REFUSE, True
        return partial(bind(batch.step_worlds, *arguments), *arguments)

    def check_step(self, actions: Actions, when_over: int) -> None:
        """Raise the reason, if the kernel would refuse this step."""
        if when_over == batch.REFUSE and not self.running().all():
            ended = "the episode is over: " if self.started else ""
            raise ResetNeeded(f"{ended}call reset() before step()")
        moves = actions.reshape(self.n_worlds, -1)
        bad = ((moves < 0) | (moves >= N_MOVES)) & self.active(moves.shape[1])
        if bad.any():
            world, fish = np.argwhere(bad)[0]
            raise BadActionError(int(world), int(fish), int(moves[world, fish]))

    def running(self) -> Mask:
        return self.state.worlds["n_focal_active"] > 0

    def active(self, n_fish: int) -> Mask:
        """[world, fish]: whether each of the first `n_fish` acts at the next step."""
        return (self.state.fish["active"][:, :n_fish] > 0) & self.running()[:, None]

    def policy_streams(self) -> NDArray[np.uint64]:
        """[world, steered fish]: the random stream that each would have as a scripted fish."""
        streams = np.empty((self.n_worlds, self.state.rules.n_controlled), np.uint64)
        batch.fill_policy_streams(self.state, streams)
        return streams

    def limit_steps(self, max_steps: int) -> None:
        self.state = self.state._replace(rules=self.state.rules._replace(max_steps=max_steps))

    def scene(self, world: int) -> Scene:
        if not self.started:
            raise ResetNeeded("call reset() first")
        return Scene.of(self.settings, self.state.worlds[world], self.state.fish[world])


class BadActionError(ValueError):
    def __init__(self, world: int, fish: int, action: int) -> None:
        super().__init__(world, fish, action)
        self.world, self.fish, self.action = world, fish, action

    def __str__(self) -> str:
        whose = f"fish {self.fish} in world {self.world}"
        return f"the action of {whose} must be {ALLOWED_MOVES}, not {self.action}"
