"""A real Gymnasium wrapper round one agent, whose world is stepped elsewhere with many others.

An episode is called with the world's `Aftermath` or with the policy's action, and answers with what
the policy is to be shown, as a tuple, or with the world's own action. None ends it.
"""

import contextlib
import copy
import queue
import threading
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from fishworld.errors import DoesNotFitError
from fishworld.policies.audit import NeedsPlainLoopError


class Aftermath(NamedTuple):
    observation: Any
    reward: float
    info: dict[str, Any]


class _Over(BaseException):
    """The episode has ended, so the step under way is left unfinished."""


class StandIn(gymnasium.Env[Any, Any]):
    """It looks like `gym.make`'s environment, and `play` takes its steps."""

    play: Callable[[Any], Aftermath]

    def __init__(self, world: Any, spec: Any, opening: Any) -> None:
        self.settings, self.spec, self.opening, self.n_world_steps = (
            world.settings,
            spec,
            opening,
            0,
        )
        self.observation_space = world.observation_space
        self.action_space = copy.copy(world.action_space)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        if options or self.n_world_steps:
            raise DoesNotFitError("a policy's wrapper cannot choose how or when an episode begins")
        super().reset(seed=seed)
        return self.opening.observation, self.opening.info

    def step(self, action: Any) -> Any:
        observation, reward, info = self.play(action)
        self.n_world_steps += 1
        return observation, reward, False, False, info


def layers_of(env: Any) -> list[Any]:
    """Its wrappers, from the outside in."""
    return [env, *layers_of(env.env)] if isinstance(env, gymnasium.Wrapper) else []


class _Wrapped:
    def __init__(self, env: Any, masked: bool, seed: int) -> None:
        self._env, self._world, self._masked, self._seed = env, env.unwrapped, masked, seed
        self._world.action_space.seed(seed // 2)  # Not the numbers of the world's `np_random`.

    def _reset(self, opening: Aftermath) -> tuple[Any, ...]:
        self._world.opening = opening
        return self._shown(self._env.reset(seed=self._seed)[0])

    def _step(self, action: Any) -> tuple[Any, ...]:
        observation, _, terminated, truncated, _ = self._env.step(action)
        if terminated or truncated:
            raise DoesNotFitError(
                f"{self._env} ends an episode after {self._world.n_world_steps} steps, and the "
                "world goes on; give the world that limit as max_steps"
            )
        return self._shown(observation)

    def _shown(self, observation: Any) -> tuple[Any, ...]:
        masks = [self._env.get_wrapper_attr("action_masks")()] if self._masked else []
        return observation, *masks


class QuickEpisode(_Wrapped):
    """The world's action is worked out first, and the wrappers take their step after the world.

    That equals the plain loop if only `ActionWrapper`s change actions, which each step checks.
    """

    _chosen: Any = None

    def __call__(self, message: Any) -> Any:
        if message is None:
            return self._finish()
        if not isinstance(message, Aftermath):
            return self._work_out(message)
        if self._chosen is None:
            self._world.play, self._due = self._play, list[Any]()
            return self._reset(message)
        self._outcome: Aftermath | None = message
        chosen, self._chosen = self._chosen, None
        shown = self._step(chosen)
        self._expect(not self._due)
        return shown

    def _work_out(self, action: Any) -> Any:
        self._chosen = copy.copy(action)
        for layer in layers_of(self._env):
            kind = type(layer)
            if kind.step is gymnasium.ActionWrapper.step or hasattr(kind, "new_view"):
                given, action = copy.copy(action), kind.action(layer, action)
                layer.action = partial(self._again, given, action)  # So that it runs only once.
        self._due = [action]
        return np.asarray(action)

    def _again(self, expected: Any, answer: Any, given: Any) -> Any:
        self._expect(np.array_equal(given, expected))
        return answer

    def _play(self, action: Any) -> Aftermath:
        self._expect(bool(self._due) and np.array_equal(action, self._due.pop()))
        if self._outcome is None:
            raise _Over
        return self._outcome

    def _expect(self, holds: bool) -> None:
        if not holds:
            raise NeedsPlainLoopError(
                f"{self._env} sometimes changes or repeats actions in step(). In an environment "
                "that you step, it must do so always, or be an ActionWrapper"
            )

    def _finish(self) -> None:
        """Check the episode's last action too."""
        if self._chosen is not None:
            chosen, self._chosen, self._outcome = self._chosen, None, None
            with contextlib.suppress(_Over):
                self._env.step(chosen)
                self._expect(False)


class _Loop(_Wrapped):
    """The plain loop itself, which waits whenever it needs the policy or the world."""

    def run(self, inbox: Any, outbox: Any) -> None:
        def ask(question: Any) -> Any:
            outbox.put(question)
            if (answer := inbox.get()) is _Over:
                raise _Over
            return answer

        self._world.play = lambda action: ask(np.asarray(action))
        try:
            shown = self._reset(inbox.get())
            while True:
                shown = self._step(ask(shown))
        except BaseException as error:
            outbox.put(error)


class PlainEpisode:
    """For any wrapper. Only a thread can pause in the middle of its `step`."""

    def __init__(self, env: Any, masked: bool, seed: int) -> None:
        self._inbox, self._outbox = queue.SimpleQueue[Any](), queue.SimpleQueue[Any]()
        loop = partial(_Loop(env, masked, seed).run, self._inbox, self._outbox)
        threading.Thread(target=loop, daemon=True).start()
        weakref.finalize(self, self._inbox.put, _Over)

    def __call__(self, message: Any) -> Any:
        self._inbox.put(_Over if message is None else message)
        if message is None:
            return None
        if isinstance(answer := self._outbox.get(), BaseException):
            raise answer
        return answer

    def __reduce__(self) -> tuple[Any, ...]:
        raise DoesNotFitError("a wrapper that repeats actions cannot be copied in mid-episode")
