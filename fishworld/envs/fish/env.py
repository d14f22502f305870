"""A batch of worlds of the fish layer."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from fishworld.baselines.decide import Script, decisions_per_call
from fishworld.baselines.fish import table_of
from fishworld.envs.fish.compiling import check_rules
from fishworld.envs.fish.driver import OBSERVE, RESET, kernel_for
from fishworld.envs.fish.state import Design, new_state, world_of
from fishworld.envs.fish.truth import (
    fill_streams,
    fill_tracks,
    said,
    state_layout,
    state_space,
    whole_state,
)
from fishworld.grid.actions import action_help, action_space
from fishworld.grid.layout import SHARED
from fishworld.grid.observation import MAX_COUNT
from fishworld.grid.placing import NOTHING_GIVEN, given_cells
from fishworld.grid.rules import Rules, layout_of
from fishworld.grid.world import World
from fishworld.kernels.compiler import Bound, Made, frozen_call
from fishworld.kernels.interpreter import with_attributes
from fishworld.protocols import SEARCH_TIME, BatchedEnv, Mask, Scores, Streams, Timestep, Tracks
from fishworld.rendering.scene import Scene


class FishEnv(BatchedEnv):
    """Its kernels follow the `rules` of its game, and move the scripted fish themselves."""

    def __init__(self, settings: Any, n_envs: int, focal: Sequence[Script] = ()) -> None:
        """With `focal` scripts, no fish is moved from outside."""
        rules: Rules = settings.game.rules
        self.settings, self.n_envs, self.layout = settings, n_envs, layout_of(settings)
        self.background = [group for group in settings.mix if not settings.is_scripted(group[0])]
        scripted = [*focal]
        for name, count in settings.mix[len(self.background) :]:
            scripted += [settings.game.scripted[name].script] * count
        self._state, self._beliefs = new_state(settings, n_envs, scripted)
        self.n_agents = settings.n_fish - len(scripted)
        check_rules(settings, self._state)

        self.observation_space = spaces.Box(0, MAX_COUNT, (self.layout.length,), np.uint8)
        self.action_space, self.action_help = action_space(settings), action_help(settings)
        self.state_space = state_space(self._state, settings)
        self.state_layout = state_layout(self._state, settings)
        self.info_name, field = rules.info
        self.info_dtype = np.float64 if self._state.fish.dtype[field].kind == "f" else np.int64

        self._design = Design(
            rules.functions,
            table_of(settings),
            self.layout.terrain,
            n_parts=len(self.layout) - len(SHARED),
            shows_stay="stayed" in self.layout,
            info=field,
            score="steps" if settings.game.metric == SEARCH_TIME else "score",
            can_stay=rules.can_stay,
            has_words=self._state.terms.action_width > 1,
            talks=rules.talks,
            changed=tuple(rules.changed),
        )
        self._run, self._decide_ahead, self._play_on = (
            Made(kernel_for, self._design, name) for name in ("run", "decide_ahead", "play_on")
        )
        self._nobody = np.zeros(n_envs, np.bool_)
        self._no_rows = Timestep(
            np.zeros((0, 0), np.uint8),
            np.zeros(0),
            np.zeros(0, np.bool_),
            np.zeros(0, np.bool_),
            np.zeros(0, self.info_dtype),
        )
        self._streams, self._tracks = Bound(fill_streams), Bound(fill_tracks)
        self._budget = decisions_per_call(self._state.torus, self._beliefs, settings.n_fish)
        self._is_slow = n_envs * len(scripted) > self._budget

    @property
    def step_limit(self) -> int:
        return self._state.terms.max_steps

    @step_limit.setter
    def step_limit(self, limit: int) -> None:
        self._change_terms(max_steps=limit)

    def wait_for_everyone(self) -> None:
        self._change_terms(n_awaited=self.settings.n_fish)

    def _change_terms(self, **changes: Any) -> None:
        self._state = self._state._replace(terms=self._state.terms._replace(**changes))

    def seed(self, mask: Mask, streams: Streams) -> None:
        np.copyto(self._state.worlds["episodes"], streams, where=mask)

    def reset(self, mask: Mask, options: Mapping[str, Any] | None = None) -> None:
        rules = self.settings.game.rules
        given = given_cells(options, self.settings, rules.landmarks)
        if options and rules.check_options:
            rules.check_options(options)
        self._run.call(self._state, self._beliefs, RESET, given, mask, self._no_rows, False)

    def observe(self, mask: Mask, out: Timestep) -> None:
        self._run.call(self._state, self._beliefs, OBSERVE, NOTHING_GIVEN, mask, out, False)

    def step(self, actions: NDArray[Any], out: Timestep, on_done: int, reused: bool) -> int:
        while self._is_slow and self._decide_ahead.call(self._state, self._beliefs, self._budget):
            pass
        task = on_done, actions.ravel(), self._nobody, out, reused
        return self._run.call(self._state, self._beliefs, *task)  # type: ignore[no-any-return]

    def stepper(self, actions: NDArray[Any], out: Timestep, on_done: int) -> Callable[[], int]:
        if self._is_slow:
            return super().stepper(actions, out, on_done)
        task = on_done, actions.ravel(), self._nobody, out, True
        return frozen_call(kernel_for(self._design, "run"), self._state, self._beliefs, *task)

    def running(self) -> Mask:
        return self._state.worlds["n_awaited"] > 0

    def active(self) -> Mask:
        return (self._state.fish["active"][:, : self.n_agents] > 0) & self.running()[:, None]

    def scores(self) -> Scores:
        return self._scores(self._state.fish[self._design.score], self._state.fish["finished"] > 0)

    def _scores(self, values: NDArray[Any], finished: Mask) -> Scores:
        return Scores(values, ~finished & (self._design.score == "steps"))

    def policy_streams(self) -> Streams:
        streams = np.empty((self.n_envs, self.n_agents), np.uint64)
        self._streams.call(self._state.worlds, streams)
        return streams

    def state(self) -> NDArray[Any]:
        return whole_state(self._state, self.settings, self.state_space.dtype)

    def tracks(self) -> Tracks:
        state, shape = self._state, self._state.fish.shape
        positions = np.empty((*shape, 2), np.int16)
        foods = np.empty((*state.foods.shape, 2), np.int16)
        moves, present = np.empty(shape, np.uint8), np.empty(shape, np.bool_)
        self._tracks.call(state.fish, state.foods, positions, moves, present, foods)
        return Tracks(positions, moves, present, foods[:, 0], foods)

    def landmark_positions(self) -> dict[str, NDArray[Any]]:
        landmarks = self._state.landmarks
        positions = np.stack([landmarks["row"], landmarks["column"]], axis=-1).astype(np.int16)
        names = self.settings.game.rules.landmarks
        return {name: positions[:, number] for number, name in enumerate(names)}

    def world_fields(self) -> dict[str, NDArray[Any]]:
        return {name: self._state.worlds[name] for name in self.settings.game.rules.world_fields}

    def fish_fields(self) -> dict[str, NDArray[Any]]:
        return {name: self._state.fish[name] for name in self.settings.game.rules.fish_fields}

    @property
    def storage(self) -> tuple[Any, ...]:
        """Every array that the kernels read or write, in nested tuples. Snapshots copy from it."""
        return self._state, self._beliefs

    def messages(self) -> NDArray[np.uint8] | None:
        return said(self._state, self.settings) if self._design.has_words else None

    def world(self, env: int) -> World:
        """One world as its rules see it, for Python to read."""
        return inspect.unwrap(world_of)(with_attributes(self._state), env)  # type: ignore[no-any-return]

    def snapshot(self) -> list[bytes]:
        """All that rules can change."""
        state = self._state
        arrays = state.worlds, state.fish, state.foods, state.landmarks, state.cells
        return [each.tobytes() for each in arrays]

    def scene(self, env: int) -> Scene:
        rules, world = self.settings.game.rules, self.world(env)
        scene = Scene.of(self.settings, world)
        scene = scene.with_talk(said(self._state, self.settings)[env]) if rules.talks else scene
        return rules.draw(scene, world) if rules.draw else scene


def play_out(name: str, settings: Any, streams: Streams, everyone: bool = False) -> Scores | None:
    """Wholly inside the kernels, for worlds in which every fish is scripted."""
    names = [name, *(policy for policy, _ in settings.mix)]
    if settings.game.make_env is not FishEnv or not all(map(settings.is_scripted, names)):
        return None
    env = FishEnv(settings, 1, [settings.game.scripted[name].script] * settings.n_focal)
    if everyone:
        env.wait_for_everyone()
    shape, done = (len(streams), settings.n_fish if everyone else settings.n_focal), 0
    values = np.empty(shape, np.int64 if env._design.score == "steps" else np.float64)
    finished = np.empty(shape, np.bool_)
    while done < len(streams):
        rest = streams[done:], values[done:], finished[done:]
        done += env._play_on.call(env._state, env._beliefs, *rest, env._budget)
    return env._scores(values, finished)
