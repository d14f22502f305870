"""Showing a policy the world through the wrapper that it was trained behind."""

import copy
import dataclasses
from collections.abc import Callable
from functools import cached_property, partial
from types import FunctionType
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import NormalizeObservation
from numpy.typing import NDArray

from fishworld.actions import ActionCheck
from fishworld.errors import BadTypeError, DoesNotFitError
from fishworld.policies.audit import Agents, Audit, NeedsPlainLoopError, Tapes, global_generators
from fishworld.policies.copies import Generators
from fishworld.policies.stand_in import Aftermath, PlainEpisode, QuickEpisode, StandIn, layers_of
from fishworld.policies.variables import variables_of
from fishworld.protocols import REFUSED, SKIP, Actor, Batch, Policy, Timestep

Wrapper = Callable[[Any], Any]

_MOST_THREADS = 2048


class Wrapping:
    """A policy's wrapper, if it has one. With `masked`, its actor takes action masks too."""

    def __init__(self, wrapper: Wrapper | None, name: str, masked: bool = False) -> None:
        self.wrapper, self.masked, self.tapes = wrapper, masked, Tapes(f"the wrapper of {name}")


class Lens:
    """A wrapping in worlds of these settings. Ours take all rows at once, and others each alone."""

    def __init__(self, settings: Any, wrapping: Wrapping) -> None:
        self._wrapping, self.world = wrapping, settings.game.make_env(settings, 1)
        self.check = ActionCheck(self.world.action_space, self.world.action_help)
        # A wrapper may reset its environment while it is being made.
        self._first = self.outcome(self._begin(), 0) if wrapping.wrapper else None
        self._spec = dataclasses.replace(
            gymnasium.spec(settings.env), max_episode_steps=self.world.step_limit
        )
        self.example = example = self._wrapped()
        self.space, self.action_space = example.observation_space, example.action_space
        layers = layers_of(example)
        if any(isinstance(x, NormalizeObservation) and x.update_running_mean for x in layers):
            raise DoesNotFitError(
                "a new NormalizeObservation lacks the statistics of training; in your wrapper "
                "function, give it the trained one's obs_rms, and set update_running_mean = False"
            )
        if wrapping.masked and not example.has_wrapper_attr("action_masks"):
            raise DoesNotFitError(
                "this model chooses among masked actions; give the wrapper that has its "
                "action_masks(), as in fishworld.policy(model, wrapper=my_masker)"
            )
        self._is_ours = not wrapping.masked and all(hasattr(type(x), "new_view") for x in layers)

    def _wrapped(self) -> Any:
        env, wrapper = StandIn(self.world, self._spec, self._first), self._wrapping.wrapper
        try:
            wrapped = wrapper(env) if wrapper else env
        except (AssertionError, AttributeError, TypeError) as error:
            raise BadTypeError(f"wrapper must take one Gymnasium environment: {error!r}") from error
        if getattr(wrapped, "unwrapped", None) is not env or not isinstance(
            wrapped.observation_space, gymnasium.spaces.Box
        ):
            raise BadTypeError(
                "wrapper must wrap the environment that it is given, and observe a Box, "
                f"not give {wrapped!r}"
            )
        return wrapped

    def _episode(self, kind: Any, seed: int) -> Any:
        masked = self._wrapping.masked  # The policy's own generators come from `seed` itself.
        return self._generators.around(lambda: kind(self._wrapped(), masked, seed), ~seed % 2**64)

    @cached_property
    def _generators(self) -> Generators:
        layers = layers_of(self.example)
        held = [self._wrapping.wrapper, *(each for it in layers for each in vars(it).values())]
        functions = [each for each in held if isinstance(each, FunctionType)]
        return Generators(variables_of([*map(type, layers), *functions]))

    def around(self, actor: Any, n_rows: int, seed: int, in_step: bool = False) -> Actor:
        """With `in_step`, the actor cannot leave a row waiting in mid-episode."""
        if self._wrapping.wrapper is None:
            return actor  # type: ignore[no-any-return]
        if self._is_ours:
            return _BehindViews(self, actor, n_rows)
        audit = Audit.under_way()
        is_plain = (audit and audit.plain) or not self._is_quick()
        if is_plain and n_rows > _MOST_THREADS:
            raise DoesNotFitError(
                f"{self.example} changes or repeats actions in step(), and so can move up to "
                f"{_MOST_THREADS:,} agents at once, not {n_rows:,}"
            )
        new = partial(self._episode, PlainEpisode if is_plain else QuickEpisode)
        behind = _Behind(self, actor, Agents(new, self._wrapping.tapes, n_rows, seed), in_step)
        if audit and not is_plain:
            audit.last_steps.append(behind.finish)
        return behind

    def _is_quick(self) -> bool:
        """This only saves a false start, since a `QuickEpisode` checks each of its steps."""
        try:
            self.opening(2, QuickEpisode)
        except Exception as error:  # Any other may come of the actions, which are at random.
            return not isinstance(error, NeedsPlainLoopError)
        return True

    def opening(self, count: int, kind: Any = PlainEpisode) -> list[NDArray[Any]]:
        """Up to `count` observations, as an agent that acts at random is shown them."""
        world, out, seen = self.world, self._begin(), list[NDArray[Any]]()
        space, everyone = copy.copy(self.action_space), np.ones(1, np.bool_)
        space.seed(0)

        def note(batch: Batch, masks: Any = None) -> NDArray[Any]:
            seen.append(batch.observations[0].copy())
            return np.array([space.sample()])

        actor: Any = note
        if self._wrapping.wrapper:
            actor = _Behind(self, note, Agents(partial(self._episode, kind), None, 1, 0), False)
        first = everyone
        with global_generators(0):
            while len(seen) < count and world.active()[0, 0]:
                rows = out.observations[:1], first, everyone, None, out.rewards, out.infos
                actions = self.check.many(actor(Batch(*rows)), (1,)).repeat(world.n_agents, 0)
                if world.step(actions, out, SKIP, True) == REFUSED:
                    break
                first = ~everyone
            if self._wrapping.wrapper:
                actor.finish()
        return seen

    def _begin(self) -> Timestep:
        out: Timestep = self.world.new_timestep()
        everyone = np.ones(1, np.bool_)
        self.world.seed(everyone, np.zeros(1, np.uint64))
        self.world.reset(everyone)
        self.world.observe(everyone, out)
        return out

    def outcome(self, step: Batch | Timestep, row: int) -> Aftermath:
        if step.rewards is None or step.infos is None:
            raise DoesNotFitError(f"{self.example} needs rewards, which only a world gives")
        info = {self.world.info_name: step.infos.item(row)}
        return Aftermath(step.observations[row].copy(), step.rewards.item(row), info)


class _Shown:
    """An actor that is shown some of its rows, in the wrapper's spaces."""

    def __init__(self, lens: Lens, actor: Any) -> None:
        self._lens, self._actor, self._check = lens, actor, ActionCheck(lens.action_space)

    def _ask(self, batch: Batch, rows: Any, seen: Any, *masks: Any) -> NDArray[Any]:
        space, n_rows = self._lens.space, len(batch.active)
        shown, active = np.zeros((n_rows, *space.shape), space.dtype), np.zeros(n_rows, np.bool_)
        shown[rows], active[rows] = seen, True
        batch = batch._replace(observations=shown, first=batch.first & active, active=active)
        actions = self._check.many(self._actor(batch, *masks), active.shape)
        for row in np.flatnonzero(self._check.outside(actions) & active):
            self._check.refuse(actions[row], "the agent")
        return actions[rows]  # type: ignore[no-any-return]


class _BehindViews(_Shown):
    """Our own wrappers, each of which can do for a batch what it does for one agent."""

    def __init__(self, lens: Lens, actor: Actor, n_rows: int) -> None:
        super().__init__(lens, actor)
        self._views = [layer.new_view(n_rows) for layer in layers_of(lens.example)]

    def __call__(self, batch: Batch) -> NDArray[Any]:
        rows, played = np.flatnonzero(batch.active), self._lens.check.zeros(len(batch.active))
        seen = batch.observations[rows]
        for view in reversed(self._views):
            seen = view(seen, rows)
        chosen = self._ask(batch, rows, seen)
        for view in self._views:
            chosen = view.actions(chosen, rows)
        played[rows] = chosen
        return played


class _Behind(_Shown):
    """Any wrapper, which is made anew for each episode of each row."""

    def __init__(self, lens: Lens, actor: Any, episodes: Agents, in_step: bool) -> None:
        super().__init__(lens, actor)
        self._episodes, self._in_step = episodes, in_step
        self._unasked: Any = False
        """The rows whose wrappers have stepped the world, and have not yet asked the policy."""

    def __call__(self, batch: Batch) -> NDArray[Any]:
        lens, episodes = self._lens, self._episodes.in_row
        self.finish(np.flatnonzero(batch.first).tolist())
        self._episodes.renew(batch)
        rows, first = np.flatnonzero(batch.active).tolist(), batch.first | self._unasked
        answers = {row: episodes[row](lens.outcome(batch, row)) for row in rows}
        while asking := [row for row in rows if type(answers[row]) is tuple]:
            if self._in_step and len(asking) < len(rows):
                raise NeedsPlainLoopError(
                    f"behind {lens.example}, agents choose at different steps, so the function "
                    "must take one observation"
                )
            shown = zip(*map(answers.get, asking), strict=True)
            chosen = self._ask(batch._replace(first=first), asking, *map(np.array, shown))
            answers |= {row: episodes[row](each) for row, each in zip(asking, chosen, strict=True)}
            first[asking] = False
        self._unasked, played = first, lens.check.zeros(len(first))
        for row in rows:
            played[row] = lens.check.one(answers[row])
        return played

    def finish(self, rows: list[int] | None = None) -> None:
        episodes = self._episodes.in_row
        for row in episodes if rows is None else episodes.keys() & rows:
            episodes[row](None)


class Wrapped(Policy):
    """A `Policy` behind a wrapper."""

    def __init__(self, policy: Policy, wrapper: Wrapper) -> None:
        self.name, self.sampling = policy.name, policy.sampling
        self._policy, self._wrapping = policy, Wrapping(wrapper, policy.name)

    def start(self, settings: Any, n_rows: int, seed: int) -> Actor:
        actor = self._policy.start(settings, n_rows, seed)
        return Lens(settings, self._wrapping).around(actor, n_rows, seed)
