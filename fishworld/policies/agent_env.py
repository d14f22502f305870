"""A user's Gymnasium wrapper round one agent, in an environment that several agents share.

A wrapper's `step` calls the environment's `step`, but a shared environment cannot move until every
agent has chosen. So that call pauses, in a greenlet, and resumes once the environment has moved.
"""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, NoReturn

import gymnasium
from greenlet import getcurrent, greenlet

from fishworld.errors import DoesNotFitError

SKIPS_FRAMES = (
    "a wrapper that moves several agents must take exactly one step of the environment in each "
    "step(), and none in reset(). To skip frames, repeat the action in the policy instead, with a "
    "counter in its attributes"
)


class Transition(NamedTuple):
    """What a step gave one agent."""

    observation: Any
    reward: float
    info: dict[str, Any]


def refuse_reset() -> NoReturn:
    """For a wrapper that gives `reset` options, or calls it in the middle of an episode."""
    raise DoesNotFitError("a policy's wrapper cannot choose how or when an episode begins")


def refuse_early_end(wrapped: gymnasium.Env[Any, Any], n_steps: int) -> NoReturn:
    """For a wrapper that ends an episode, which would leave it without a score."""
    raise DoesNotFitError(
        f"{wrapped} ends an episode after {n_steps} steps, but the environment goes on; "
        "give the environment that limit as max_steps"
    )


class AgentEnv(gymnasium.Env[Any, Any]):
    """One agent's part of a shared environment. It looks like `example`, a real environment."""

    def __init__(self, example: Any, opening: Transition) -> None:
        self.settings = example.settings
        self.spec = example.spec
        self.metadata = example.metadata
        self.layout = example.layout
        self.state_layout = example.state_layout
        self.observation_space = example.observation_space
        self.action_space = copy.copy(example.action_space)
        self.n_world_steps = 0
        self._opening = opening

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        if options or self.n_world_steps:
            refuse_reset()
        super().reset(seed=seed)
        return self._opening.observation, self._opening.info

    def step(self, action: Any) -> Any:
        observation, reward, info = _caller().switch(action)
        self.n_world_steps += 1
        return observation, reward, False, False, info


class _Returned(NamedTuple):
    """What a wrapper's `reset` or `step` has returned, and not an action that it passes on."""

    results: tuple[Any, ...]


def _run_calls() -> NoReturn:
    """The life of an agent's greenlet. One for each call would take as long as a wrapper's step."""
    returned = None
    while True:
        call = _caller().switch(returned)
        returned = _Returned(call())
        del call  # A greenlet that outlives its thread is never freed, nor is what it holds.


def _caller() -> Any:
    return getcurrent().parent


class WrappedAgent:
    """One episode of one agent behind its wrapper.

    It either `needs_action` for its `observation`, or has an `env_action` for the environment, and
    must then `see` what comes of that.
    """

    def __init__(
        self, env: AgentEnv, wrap: Callable[[Any], Any], seed: int, may_skip: bool
    ) -> None:
        """Unless it `may_skip` frames, the wrapper must step the environment once for each step."""
        self._env = env
        self._may_skip = may_skip
        self._greenlet: Any = None
        self.wrapped = wrap(env)
        self.needs_action = False
        self.has_acted = False
        self.has_moved = False
        """Whether the environment has played `env_action`, so that its result is due."""
        env.action_space.seed(seed // 2)  # So that it differs from the environment's `np_random`.
        self._follow(self._begin(partial(self.wrapped.reset, seed=seed)), should_pause=False)

    def act(self, action: Any) -> None:
        """Begin the wrapper's step."""
        self.has_acted = True
        self._follow(self._begin(partial(self.wrapped.step, action)), should_pause=True)

    def see(self, transition: Transition) -> None:
        """Go on with the wrapper's step, now that the environment has moved."""
        self.has_moved = False
        self._follow(self._greenlet.switch(transition), should_pause=False)

    def _begin(self, call: Callable[[], Any]) -> Any:
        """Run a call of the wrapper until it returns or pauses."""
        # A greenlet belongs to one thread. Between calls it holds nothing, and so can be replaced.
        if self._greenlet is None or self._greenlet.parent is not getcurrent():
            self._greenlet = greenlet(_run_calls)
            self._greenlet.switch()
        return self._greenlet.switch(call)

    def _follow(self, answer: Any, should_pause: bool) -> None:
        """Take what the wrapper's call gave: its results, or an action if it has paused."""
        has_paused = not isinstance(answer, _Returned)
        if has_paused != should_pause and not self._may_skip:
            raise DoesNotFitError(SKIPS_FRAMES)
        self.needs_action = not has_paused
        if has_paused:
            self.env_action = answer
        elif not self.has_acted:
            self.observation, _ = answer.results
        else:
            self.observation, _, terminated, truncated, _ = answer.results
            if terminated or truncated:
                refuse_early_end(self.wrapped, self._env.n_world_steps)

    def __getstate__(self) -> dict[str, Any]:
        if not self.needs_action:
            raise DoesNotFitError(f"{self.wrapped} cannot be copied in the middle of its step")
        return vars(self) | {"_greenlet": None}
