"""What compiled fish worlds share: binding their kernels, and leaving Ctrl-C its chance."""

from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.belief import Beliefs
from fishworld.baselines.decide import decisions_per_call
from fishworld.baselines.scripted import Codes, Script, codes_for
from fishworld.grid.fish import policy_stream
from fishworld.grid.settings import WorldSettings
from fishworld.kernels.compiler import Bound, frozen_call, kernel
from fishworld.protocols import BatchedEnv, Mask, Streams, Timestep, Tracks


class CompiledWorld(BatchedEnv):
    """Its kernels move the scripted fish themselves."""

    kernels: ModuleType
    """It has `reset_worlds`, `step_worlds`, `observe_worlds` and `decide_ahead`."""
    scripts: Mapping[str, Script]
    new_state: Callable[..., tuple[Any, Beliefs | None]]
    """From the settings, the number of worlds and the scripted fish. A state has `rules`, and
    records of `worlds` and `fish`."""

    def __init__(self, settings: WorldSettings, n_envs: int) -> None:
        self.settings, self.n_envs = settings, n_envs
        self.background = [group for group in settings.mix if not settings.is_scripted(group[0])]
        scripted = self._codes(settings.mix[len(self.background) :])
        self._state, self._beliefs = type(self).new_state(settings, n_envs, scripted)
        self.n_agents = settings.n_fish - len(scripted)
        self._budget = decisions_per_call(self._state.rules.torus, self._beliefs, settings.n_fish)
        self._is_slow = n_envs * len(scripted) > self._budget
        self._step, self._reset = Bound(self.kernels.step_worlds), Bound(self.kernels.reset_worlds)
        self._observe, self._streams = Bound(self.kernels.observe_worlds), Bound(_fill_streams)

    @classmethod
    def _codes(cls, groups: list[tuple[Any, int]]) -> Codes:
        codes = codes_for((name for name, _ in groups), cls.scripts)
        return codes.repeat([count for _, count in groups])

    @classmethod
    def scripted_world(
        cls, name: str, settings: WorldSettings
    ) -> tuple[Any, Beliefs | None] | None:
        """The state of one world with focal fish of this name, if all its fish are scripted."""
        groups = [(name, settings.n_focal), *settings.mix]
        if settings.game.make_env is not cls or any(each not in cls.scripts for each, _ in groups):
            return None
        return cls.new_state(settings, 1, cls._codes(groups))

    @property
    def step_limit(self) -> int:
        return self._state.rules.max_steps  # type: ignore[no-any-return]

    @step_limit.setter
    def step_limit(self, limit: int) -> None:
        self._change_rules(max_steps=limit)

    def _change_rules(self, **changes: Any) -> None:
        self._state = self._state._replace(rules=self._state.rules._replace(**changes))

    def seed(self, mask: Mask, streams: Streams) -> None:
        np.copyto(self._state.worlds["stream"], streams, where=mask)

    def observe(self, mask: Mask, out: Timestep) -> None:
        self._observe.call(self._state, mask, out)

    def step(self, actions: NDArray[Any], out: Timestep, on_done: int, reused: bool) -> int:
        while self._is_slow and self.kernels.decide_ahead(self._state, self._beliefs, self._budget):
            pass
        flat = actions.ravel()
        return self._step.call(self._state, self._beliefs, flat, out, on_done, reused)  # type: ignore[no-any-return]

    def stepper(self, actions: NDArray[Any], out: Timestep, on_done: int) -> Callable[[], int]:
        if self._is_slow:
            return super().stepper(actions, out, on_done)
        arguments = self._state, self._beliefs, actions.ravel(), out, on_done, True
        return frozen_call(self.kernels.step_worlds, *arguments)

    def policy_streams(self) -> Streams:
        streams = np.empty((self.n_envs, self.n_agents), np.uint64)
        self._streams.call(self._state.worlds, streams)
        return streams

    def tracks(self) -> Tracks:
        worlds, fish = self._state.worlds, self._state.fish
        positions = np.stack([fish["row"], fish["column"]], axis=-1).view(np.int16)
        food = np.column_stack([worlds["food_row"], worlds["food_column"]])
        return Tracks(positions, fish["last_move"].copy(), fish["hidden"] == 0, food)


@kernel
def _fill_streams(worlds: NDArray[Any], streams: Streams) -> None:
    """The stream that each controlled fish would have had as a scripted one."""
    for env in range(len(worlds)):
        for number in range(streams.shape[1]):
            streams[env, number] = policy_stream(worlds[env], number)
