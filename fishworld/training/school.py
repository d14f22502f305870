"""A batch of environments as a learner meets it, and the `VecEnv` over some such batches."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from fishworld.actions import ActionCheck
from fishworld.baselines.learned.map_kernels import LearnedMaps
from fishworld.baselines.learned.policy import features_for
from fishworld.envs.making import make_env
from fishworld.kernels.streams import environment_streams
from fishworld.protocols import REFUSED, SKIP, BatchedEnv, Mask, Streams
from fishworld.training.map_fitting import SearchLog
from fishworld.training.settings import TrainingSettings
from fishworld.wrappers.sb3 import OneObjectVecEnv

Rows = NDArray[np.int64]
Singles = NDArray[np.float32]
StandIn = Callable[[Singles], NDArray[Any]]
_make_live = partial(make_env, live=True)


class TrainingSchool:
    """It gives inputs for observations, takes the network's actions, and scales the rewards."""

    def __init__(
        self,
        settings: Any,
        training: TrainingSettings,
        n_envs: int,
        reward_scale: float,
        make: Callable[[Any, int], BatchedEnv] = _make_live,
    ) -> None:
        self.env = env = make(settings, n_envs)
        self.n_rows, self.reward_scale = n_envs * env.n_agents, reward_scale
        self.features = features_for(settings, training.inputs, self.n_rows)
        self.log: Any = None
        if isinstance(getattr(self.features, "maps", None), LearnedMaps):
            self.log = SearchLog(self.features, env)
        self._timestep, self.training = env.new_timestep(), training
        self._headings = np.zeros(self.n_rows, np.int64)
        self._check = ActionCheck(env.action_space, env.action_help)
        self._actions = self._check.zeros(self.n_rows)

    def begin(self, envs: Rows) -> None:
        mask = np.zeros(self.env.n_envs, np.bool_)
        mask[envs] = True
        self.env.reset(mask)
        self.env.observe(mask, self._timestep)

    def look(self, rows: Rows) -> Singles:
        """These agents' inputs. Each must be shown each of its observations once."""
        observations = self._timestep.observations.take(rows, axis=0)
        inputs, self._headings[rows] = self.features(observations, rows)
        if self.log is not None:
            self.log.watch(rows)
        return inputs  # type: ignore[no-any-return]

    def step(self, rows: Rows, actions: NDArray[Any], on_done: int) -> tuple[Singles, Mask, Mask]:
        """Step with these agents' actions, and return their rewards, terminations and timeouts."""
        shaped, timestep = actions.reshape(-1, *self._actions.shape[1:]), self._timestep
        self._actions[rows] = self.features.actions(shaped, self._headings[rows])
        if self.env.step(self._actions, timestep, on_done, True) == REFUSED:
            self._check.explain(self.env, self._actions, on_done)
        rewards = timestep.rewards[rows]
        if self.training.turn_cost:
            moves = shaped if shaped.ndim == 1 else shaped[:, 0]
            rewards -= self.training.turn_cost * (moves & 3 > 0)  # Neither straight on nor staying.
        scaled = (self.reward_scale * rewards).astype(np.float32)
        return scaled, timestep.terminated[rows], timestep.truncated[rows]


class _Seats:
    """Each seat follows one active agent, so no finished agent ever reaches the learner.

    When an agent finishes, its seat takes up another at once. Episodes begin whole, so with many
    focal agents a few are left waiting for a seat; until they get one, a stand-in moves them. At
    worst every environment is down to its last agent, so there are as many seats as environments.
    """

    def __init__(self, school: TrainingSchool) -> None:
        self.school, self.count = school, school.env.n_envs

    def reset(self, streams: Streams) -> Singles:
        self.school.env.seed(np.ones(self.count, np.bool_), streams)
        # The seats' agents come first in both of these, then those that are waiting.
        self._agents, self._inputs = self._begin(self.count)
        return self._inputs[: self.count]

    def _begin(self, n_needed: int) -> tuple[Rows, Singles]:
        """Begin enough idle environments to supply so many agents."""
        env = self.school.env
        idle = np.flatnonzero(~env.running())[: max(-(-n_needed // env.n_agents), 0)]
        self.school.begin(idle)
        agents = (idle[:, None] * env.n_agents + np.arange(env.n_agents)).ravel()
        return agents, self.school.look(agents)

    def step(self, actions: NDArray[Any], stand_in: StandIn) -> tuple[Any, ...]:
        n_rows, agents = self.count, self._agents
        if len(agents) > n_rows:
            actions = np.concatenate([actions, stand_in(self._inputs[n_rows:])])
        rewards, terminated, truncated = self.school.step(agents, actions, SKIP)
        inputs, finished = self.school.look(agents), terminated | truncated

        infos: list[dict[str, Any]] = [{}] * n_rows  # Read only, so one can serve many rows.
        freed, waiting = (
            np.flatnonzero(finished[:n_rows]),
            n_rows + np.flatnonzero(~finished[n_rows:]),
        )
        for row, last, cut in zip(freed, inputs[freed], truncated[freed], strict=True):
            infos[row] = {"terminal_observation": last, "TimeLimit.truncated": bool(cut)}
        newcomers, columns = self._begin(len(freed) - len(waiting)), []
        for column, new in zip(list[Any]((agents, inputs)), newcomers, strict=True):
            queue = np.concatenate([column[waiting], new])
            column[freed], rest = queue[: len(freed)], queue[len(freed) :]
            columns.append(
                np.concatenate([column[:n_rows], rest]) if len(rest) else column[:n_rows]
            )
        self._agents, self._inputs = columns
        return self._inputs[:n_rows], rewards[:n_rows], finished[:n_rows], infos


class SchoolVecEnv(OneObjectVecEnv):
    """The seats of each school in turn. All must have the same inputs and actions."""

    def __init__(self, *schools: TrainingSchool) -> None:
        self.target, self.render_mode, self.schools = self, None, schools
        self.stand_in: StandIn
        self._seats, features = [_Seats(school) for school in schools], schools[0].features
        *self._edges, n_seats = itertools.accumulate(seats.count for seats in self._seats)
        low, high = features.bounds
        space = spaces.Box(low, high, (features.length,), np.float32)
        super().__init__(n_seats, space, features.action_space)
        self.n_steps = self.longest_episode = 0
        """The longest may still be going on."""
        self._starts = np.zeros(n_seats, np.int64)

    def _shared_out(self, values: NDArray[Any]) -> Iterator[tuple[_Seats, NDArray[Any]]]:
        return zip(self._seats, np.split(values, self._edges), strict=True)

    def reset(self) -> Singles:
        streams = environment_streams(self._seeds[0], self.num_envs)
        self._reset_seeds()
        return np.concatenate([seats.reset(own) for seats, own in self._shared_out(streams)])

    def step_wait(self) -> VecEnvStepReturn:
        steps = [seats.step(own, self.stand_in) for seats, own in self._shared_out(self._actions)]
        inputs, rewards, finished, infos = zip(*steps, strict=True)
        joined = np.concatenate(inputs), np.concatenate(rewards), np.concatenate(finished)
        self.n_steps += 1
        self.longest_episode = max(self.longest_episode, self.n_steps - int(self._starts.min()))
        self._starts[joined[-1]] = self.n_steps
        return *joined, list(itertools.chain(*infos))
