"""Showing a policy the environment through the wrapper that it was trained behind."""

import copy
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import NormalizeObservation
from numpy.typing import NDArray

from fishworld import registry
from fishworld.actions import ActionCheck
from fishworld.errors import BadTypeError, DoesNotFitError
from fishworld.policies.agent_env import AgentEnv, Transition, WrappedAgent
from fishworld.policies.independence import checksum
from fishworld.protocols import Actor, Batch
from fishworld.settings import Settings

Wrapper = Callable[[Any], Any]
Agent = Callable[[Any], Any]
"""From one observation to one action."""

# Environments run their co-players' policies, so this package names them and cannot import them.
_TRIAL_ENV = "fishworld.envs.episode:trial_env"
_N_ARBITRARY_ACTIONS = 61


def layers_of(env: Any) -> list[Any]:
    """An environment's wrappers, from the outside in."""
    layers = []
    while isinstance(env, gymnasium.Wrapper):
        layers.append(env)
        env = env.env
    return layers


def episode_seed(batch: Batch, row: int, fallback: np.random.Generator) -> int:
    """The seed of the episode that begins in this row. Outside an environment it is drawn."""
    return int(fallback.integers(2**63) if batch.streams is None else batch.streams[row])


class Wrapping:
    """A policy's wrapper, or its lack of one, in environments of certain settings.

    With `masked`, the policy is also given the wrapper's action masks.
    """

    def __init__(self, settings: Settings, wrapper: Wrapper | None, masked: bool) -> None:
        self.settings = settings
        self.masked = masked
        self._wrapper = wrapper
        self.env = self._new_env()
        """A real environment, for trying things out."""
        example = self.wrap(self.env)
        self.layers = layers_of(example)
        self.observation_space = example.observation_space
        self.action_space = example.action_space
        self._check(example)
        is_ours = all(hasattr(type(layer), "new_view") for layer in self.layers)
        self.is_per_agent = masked or not is_ours
        """Whether each agent needs its own wrapper. One of ours serves a whole batch."""
        self.skips_frames = False
        """Whether a `trial` has seen a step of the wrapper that was not one of the environment."""

    def _new_env(self) -> Any:
        new_env: Any = registry.load(_TRIAL_ENV)
        return new_env(self.settings)

    def _check(self, example: Any) -> None:
        for layer in self.layers:
            if isinstance(layer, NormalizeObservation) and layer.update_running_mean:
                raise DoesNotFitError(
                    "a new NormalizeObservation lacks the statistics of training; in your wrapper "
                    "function, give it the trained one's obs_rms, and set "
                    "update_running_mean = False"
                )
        if self.masked and not example.has_wrapper_attr("action_masks"):
            raise DoesNotFitError(
                "this model chooses among masked actions; give the wrapper that has its "
                "action_masks(), as in fishworld.policy(model, wrapper=my_masker)"
            )

    def wrap(self, env: gymnasium.Env[Any, Any]) -> Any:
        """A new wrapper round `env`."""
        if self._wrapper is None:
            return env
        try:
            wrapped = self._wrapper(env)
        except (AssertionError, AttributeError, TypeError) as error:
            raise BadTypeError(f"wrapper must take one Gymnasium environment: {error!r}") from error
        wraps_env = getattr(wrapped, "unwrapped", None) is env
        if not (wraps_env and isinstance(wrapped.observation_space, gymnasium.spaces.Box)):
            raise BadTypeError(
                "wrapper must wrap the environment that it is given, and observe a Box, "
                f"not give {wrapped!r}"
            )
        return wrapped

    def around(self, actor: Actor, n_rows: int, seed: int) -> Actor:
        """An actor in the environment's spaces, from one in the wrapper's."""
        if self.is_per_agent:
            return _BehindWrappers(self, actor, n_rows, seed)
        if self.layers:
            return _BehindViews(self, actor, n_rows)
        return actor

    def trial(self, new_agent: Callable[[int], Agent], seed: int) -> Iterator[tuple[Any, Any]]:
        """A plain loop without end, from seed 0 or 1. Yields each move and next observation."""
        env = self._new_env() if seed else self.env
        for stream in itertools.count(seed, 2):
            agent_seed = env.begin(stream)
            wrapped = self.wrap(env)
            agent = new_agent(agent_seed)
            observation, _ = wrapped.reset(seed=agent_seed)
            for n_steps in itertools.count(1):
                action = agent(observation)
                observation, _, terminated, truncated, _ = wrapped.step(action)
                self.skips_frames |= len(env.actions) != n_steps
                yield env.actions[-1:], observation
                if terminated or truncated or env.is_over:
                    break

    def arbitrary_agent(self, seed: int) -> Agent:
        """An agent whose action depends on every byte that it is shown."""
        space = copy.copy(self.action_space)
        space.seed(seed)
        actions = [space.sample() for _ in range(_N_ARBITRARY_ACTIONS)]
        steps = itertools.count()
        return lambda observation: actions[(checksum(observation) + next(steps)) % len(actions)]

    def first_observations(self, count: int) -> list[NDArray[Any]]:
        """Up to `count` observations, as an arbitrary agent is shown them in one episode."""
        seed = self.env.begin(0)
        wrapped = self.wrap(self.env)
        observations = [wrapped.reset(seed=seed)[0]]
        while len(observations) < count and not self.env.is_over:
            observations.append(wrapped.step(self.arbitrary_agent(0)(observations[-1]))[0])
        return [np.array(each, self.observation_space.dtype) for each in observations]


class WrappedActor:
    """An actor that observes and acts in a wrapper's spaces, with its actions checked."""

    def __init__(self, wrapping: Wrapping, actor: Callable[..., Any]) -> None:
        self._actor = actor
        self._space = wrapping.observation_space
        self._masked = wrapping.masked
        self._check = ActionCheck(wrapping.action_space)

    def ask(self, batch: Batch, observations: Any, envs: list[Any]) -> NDArray[Any]:
        """The active rows' actions, for their wrapped `observations`. `envs` give any masks."""
        shown = np.zeros((len(batch.active), *self._space.shape), self._space.dtype)
        shown[batch.active] = observations
        batch = batch._replace(observations=shown, first=batch.first & batch.active)
        if self._masked:
            masks = np.array([env.get_wrapper_attr("action_masks")() for env in envs])
            answer = self._actor(batch, masks)
        else:
            answer = self._actor(batch)
        actions = self._check.many(answer, batch.active.shape)
        for row in np.flatnonzero(self._check.outside(actions) & batch.active):
            self._check.refuse(actions[row], "the agent")
        return actions[batch.active]


class _BehindViews:
    """An actor behind our own wrappers, each of which can serve all rows at once."""

    def __init__(self, wrapping: Wrapping, actor: Actor, n_rows: int) -> None:
        self._inner = WrappedActor(wrapping, actor)
        self._views = [layer.new_view(n_rows) for layer in wrapping.layers]
        self._check = ActionCheck(wrapping.env.action_space)

    def __call__(self, batch: Batch) -> NDArray[Any]:
        rows = np.flatnonzero(batch.active)
        observations = batch.observations[rows]
        for view in reversed(self._views):
            observations = view(observations, rows)
        chosen = self._inner.ask(batch, observations, [])
        for view in self._views:
            chosen = view.actions(chosen, rows)
        actions = self._check.zeros(len(batch.active))
        actions[rows] = chosen
        return actions


class _BehindWrappers:
    """An actor behind any wrapper, which is made anew for each episode of each row."""

    def __init__(self, wrapping: Wrapping, actor: Actor, n_rows: int, seed: int) -> None:
        self._wrapping = wrapping
        self._inner = WrappedActor(wrapping, actor)
        self._check = ActionCheck(wrapping.env.action_space, wrapping.env.action_help)
        self._may_skip = n_rows == 1  # Several rows must all choose at each step.
        self._rng = np.random.default_rng(seed)
        self._agents: dict[int, WrappedAgent] = {}

    def see(self, batch: Batch) -> None:
        """Finish the wrappers' steps before the next call. Inactive rows' episodes are over."""
        for row, agent in list(self._agents.items()):
            if batch.first[row] or not batch.active[row]:
                del self._agents[row]
            elif agent.has_moved:
                agent.see(self._transition(batch, row))

    def __call__(self, batch: Batch) -> NDArray[Any]:
        for row in np.flatnonzero(batch.first).tolist():
            self._agents.pop(row, None)
        rows = np.flatnonzero(batch.active).tolist()
        agents = [self._agent_in(batch, row) for row in rows]
        while agents and agents[0].needs_action:
            self._ask(batch, agents)

        actions = self._check.zeros(len(batch.active))
        for row, agent in zip(rows, agents, strict=True):
            actions[row] = self._check.one(agent.env_action)
            agent.has_moved = True
        return actions

    def _agent_in(self, batch: Batch, row: int) -> WrappedAgent:
        """The row's agent, once it has seen this batch."""
        if row not in self._agents:
            env = AgentEnv(self._wrapping.env, self._transition(batch, row))
            seed = episode_seed(batch, row, self._rng)
            self._agents[row] = WrappedAgent(env, self._wrapping.wrap, seed, self._may_skip)
        elif self._agents[row].has_moved:
            self._agents[row].see(self._transition(batch, row))
        return self._agents[row]

    def _ask(self, batch: Batch, agents: list[WrappedAgent]) -> None:
        """Let the active rows' agents act."""
        first = np.zeros_like(batch.active)
        first[batch.active] = [not agent.has_acted for agent in agents]
        observations = [agent.observation for agent in agents]
        envs = [agent.wrapped for agent in agents]
        actions = self._inner.ask(batch._replace(first=first), observations, envs)
        for agent, action in zip(agents, actions, strict=True):
            agent.act(action)

    def _transition(self, batch: Batch, row: int) -> Transition:
        if batch.rewards is None or batch.infos is None:
            raise DoesNotFitError("a wrapper needs rewards, which only an environment gives")
        info = {self._wrapping.env.info_name: batch.infos.item(row)}
        return Transition(batch.observations[row].copy(), batch.rewards.item(row), info)
