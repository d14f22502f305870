"""A batch of search worlds, with the kernels bound to it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from fishworld.baselines.decide import decisions_per_call
from fishworld.baselines.scripted import SCRIPTS, Codes, codes_for
from fishworld.envs.search import batch
from fishworld.envs.search.rules import DECOY_SLOT, FOOD_SLOT, LANDMARKS
from fishworld.envs.search.settings import SearchSettings
from fishworld.envs.search.state import new_state
from fishworld.errors import BadValueError
from fishworld.grid.observation import observation_space
from fishworld.grid.scenes import RANDOM_CELL, layout_from
from fishworld.grid.torus import N_MOVES, NO_MOVE
from fishworld.kernels.compiler import Bound, frozen_call
from fishworld.protocols import BatchedEnv, Mask, Scores, Streams, Timestep, Tracks
from fishworld.rendering.scene import Scene


def _codes(groups: list[tuple[Any, int]]) -> Codes:
    return codes_for(name for name, _ in groups).repeat([count for _, count in groups])


class SearchEnv(BatchedEnv):
    """The kernels move the scripted fish themselves."""

    info_name = "search_time"
    action_help = "the integer 0 (north), 1 (east), 2 (south) or 3 (west)"

    def __init__(self, settings: SearchSettings, n_envs: int) -> None:
        self.settings, self.n_envs = settings, n_envs
        self.background = [group for group in settings.mix if not settings.is_scripted(group[0])]
        scripted = _codes(settings.mix[len(self.background) :])
        self._state, self._beliefs = new_state(settings, n_envs, scripted)
        self.n_agents = settings.n_fish - len(scripted)
        self.observation_space = observation_space(settings.sensor_range)
        self.action_space = spaces.Discrete(N_MOVES)
        last_cell = [side - 1 for side in settings.shape]
        high = last_cell * 2 + [*last_cell, NO_MOVE, 1] * settings.n_fish
        self.state_space = spaces.Box(0, np.maximum(high, 1), dtype=np.int16)
        self._budget = decisions_per_call(self._state.rules.torus, self._beliefs, settings.n_fish)
        self._is_slow = n_envs * len(scripted) > self._budget
        self._step, self._reset = Bound(batch.step_worlds), Bound(batch.reset_worlds)
        self._observe, self._streams = Bound(batch.observe_worlds), Bound(batch.fill_policy_streams)

    @property
    def step_limit(self) -> int:
        return self._state.rules.max_steps

    @step_limit.setter
    def step_limit(self, limit: int) -> None:
        self._change_rules(max_steps=limit)

    def wait_for_everyone(self) -> None:
        self._change_rules(n_awaited=self.settings.n_fish)

    def _change_rules(self, **changes: Any) -> None:
        self._state = self._state._replace(rules=self._state.rules._replace(**changes))

    def seed(self, mask: Mask, streams: Streams) -> None:
        np.copyto(self._state.worlds["stream"], streams, where=mask)

    def reset(self, mask: Mask, options: Mapping[str, Any] | None = None) -> None:
        layout = layout_from(options, self.settings, LANDMARKS)
        food, decoy = (layout[FOOD_SLOT], layout[DECOY_SLOT]) if len(layout) else (0, RANDOM_CELL)
        if decoy != RANDOM_CELL and food in (RANDOM_CELL, decoy):
            raise BadValueError("options['decoy'] needs options['food'], on a different cell")
        self._reset.call(self._state, mask, layout)

    def observe(self, mask: Mask, out: Timestep) -> None:
        self._observe.call(self._state, mask, out)

    def step(self, actions: NDArray[Any], out: Timestep, on_done: int, reused: bool) -> int:
        while self._is_slow and batch.decide_ahead(self._state, self._beliefs, self._budget):
            pass
        return self._step.call(self._state, self._beliefs, actions, out, on_done, reused)

    def stepper(self, actions: NDArray[Any], out: Timestep, on_done: int) -> Callable[[], int]:
        if self._is_slow:
            return super().stepper(actions, out, on_done)
        arguments = self._state, self._beliefs, actions, out, on_done, True
        return frozen_call(batch.step_worlds, *arguments)

    def running(self) -> Mask:
        return self._state.worlds["n_awaited"] > 0

    def active(self) -> Mask:
        return (self._state.fish["active"][:, : self.n_agents] > 0) & self.running()[:, None]

    def scores(self) -> Scores:
        return Scores(self._state.fish["search_time"], self._state.fish["found"] == 0)

    def policy_streams(self) -> Streams:
        streams = np.empty((self.n_envs, self.n_agents), np.uint64)
        self._streams.call(self._state, streams)
        return streams

    def tracks(self) -> Tracks:
        worlds, fish = self._state.worlds, self._state.fish
        positions = np.stack([fish["row"], fish["column"]], axis=-1).view(np.int16)
        food = np.column_stack([worlds["food_row"], worlds["food_column"]])
        return Tracks(positions, fish["last_move"].copy(), fish["found"] == 0, food)

    def state(self) -> NDArray[np.int16]:
        """The food's and the decoy's cell, then each fish's cell, last move and find."""
        worlds, (positions, moves, present, food) = self._state.worlds, self.tracks()
        fish = np.dstack([positions, moves, ~present]).reshape(self.n_envs, -1)
        return np.column_stack([food, worlds["decoy_row"], worlds["decoy_column"], fish])

    def scene(self, world: int) -> Scene:
        return Scene.of(self.settings, self._state.worlds[world], self._state.fish[world])


def play_scripted(name: str, settings: SearchSettings, streams: Streams) -> Scores | None:
    """Wholly inside the kernels, for worlds in which every fish is scripted."""
    groups = [(name, settings.n_focal), *settings.mix]
    if settings.game.make_env is not SearchEnv or any(each not in SCRIPTS for each, _ in groups):
        return None
    search_times = np.empty((len(streams), settings.n_focal), np.int64)
    found = np.empty(search_times.shape, np.bool_)
    batch.play_out(*new_state(settings, 1, _codes(groups)), streams, search_times, found)
    return Scores(search_times, ~found)
