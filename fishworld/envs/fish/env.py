"""`FishEnv`: a batch of instances of any fish environment, behind the `BatchedEnv` protocol."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from fishworld.baselines.decide import Script, decisions_per_call
from fishworld.baselines.fish import table_of
from fishworld.envs.fish import truth
from fishworld.envs.fish.compiling import check_rules
from fishworld.envs.fish.driver import OBSERVE, RESET, kernel_for
from fishworld.envs.fish.state import Design, new_state, world_of
from fishworld.grid.actions import action_help, action_sizes, action_space
from fishworld.grid.layout import SHARED
from fishworld.grid.observation import MAX_COUNT
from fishworld.grid.placing import NOTHING_GIVEN, given_cells
from fishworld.grid.rules import Rules, layout_of
from fishworld.grid.settings import WorldSettings
from fishworld.grid.world import World
from fishworld.kernels.compiler import Bound, Made, frozen_call
from fishworld.kernels.interpreter import with_attributes
from fishworld.protocols import (
    SEARCH_TIME,
    BatchedEnv,
    Mask,
    Scores,
    ScriptedMix,
    Streams,
    Timestep,
    Tracks,
)


def _design_of(settings: WorldSettings) -> Design:
    rules: Rules = settings.game.rules
    layout = layout_of(settings)
    return Design(
        rules.functions,
        changed=tuple(rules.changed),
        checked=tuple(rules.checked),
        table=table_of(settings),
        channel=rules.channel,
        terrain=layout.terrain,
        has_own_parts=len(layout) > len(SHARED),
        shows_stay="stayed" in layout,
        can_stay=rules.can_stay,
        has_words=len(action_sizes(settings)) > 1,
        info=rules.info[1],
        score="steps" if settings.game.metric == SEARCH_TIME else "score",
    )


class FishEnv(BatchedEnv):
    """A batch whose kernels follow the `rules` of its game, and move the scripted fish too."""

    def __init__(self, settings: WorldSettings, n_envs: int, focal: Sequence[Script] = ()) -> None:
        """With `focal` scripts, each focal fish follows one of them, and only `play` moves it."""
        self.settings = settings
        self.n_envs = n_envs
        self._rules: Rules = settings.game.rules

        # Co-players that are not compiled come first in the mix, and are moved from outside.
        self.background = [group for group in settings.mix if not settings.is_scripted(group[0])]
        others: list[Script] = []
        for name, count in settings.mix[len(self.background) :]:
            others += [settings.game.scripted[name].script] * count
        self.n_agents = 0 if focal else settings.n_fish - len(others)
        scripts = [*focal] * settings.n_focal + others
        self._n_focal_scripts = len(focal)
        self._state, self._beliefs = new_state(settings, n_envs, self.n_agents, scripts)
        check_rules(settings, self._state)

        layout = layout_of(settings)
        self.layout = layout
        self.observation_space = spaces.Box(0, MAX_COUNT, (layout.length,), np.uint8)
        self.action_space = action_space(settings)
        self.action_help = action_help(settings)
        self.state_space = truth.state_space(self._state, settings)
        self.state_layout = truth.state_layout(self._state, settings)
        self.info_name, info_field = self._rules.info
        self.info_dtype = np.float64 if self._state.fish.dtype[info_field].kind == "f" else np.int64

        self._design = _design_of(settings)
        self._run = Made(kernel_for, self._design, "run")
        self._decide_ahead = Made(kernel_for, self._design, "decide_ahead")
        self._play_on = Made(kernel_for, self._design, "play_on")
        self._fill_streams = Bound(truth.fill_streams)
        self._fill_tracks = Bound(truth.fill_tracks)
        self._budget = decisions_per_call(self._state.torus, self._beliefs, settings.n_fish)
        self._is_slow = n_envs * len(scripts) > self._budget

        # `run` takes a mask and a timestep for every task, so these stand in where none is needed.
        self._no_mask = np.zeros(n_envs, np.bool_)
        self._no_rows = Timestep(
            np.zeros((0, 0), np.uint8),
            np.zeros(0),
            np.zeros(0, np.bool_),
            np.zeros(0, np.bool_),
            np.zeros(0, self.info_dtype),
        )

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
        given = given_cells(options, self.settings, self._rules.landmarks)
        if options and self._rules.check_options:
            self._rules.check_options(options)
        self._run.call(self._state, self._beliefs, RESET, given, mask, self._no_rows, False)

    def observe(self, mask: Mask, out: Timestep) -> None:
        self._run.call(self._state, self._beliefs, OBSERVE, NOTHING_GIVEN, mask, out, False)

    def step(self, actions: NDArray[Any], out: Timestep, on_done: int, reused: bool) -> int:
        while self._is_slow and self._decide_ahead.call(self._state, self._beliefs, self._budget):
            pass
        n_finished: int = self._run.call(
            self._state, self._beliefs, on_done, actions.ravel(), self._no_mask, out, reused
        )
        return n_finished

    def stepper(self, actions: NDArray[Any], out: Timestep, on_done: int) -> Callable[[], int]:
        if self._is_slow:
            return super().stepper(actions, out, on_done)
        run = kernel_for(self._design, "run")
        return frozen_call(
            run, self._state, self._beliefs, on_done, actions.ravel(), self._no_mask, out, True
        )

    def running(self) -> Mask:
        return self._state.worlds["n_awaited"] > 0

    def active(self) -> Mask:
        return (self._state.fish["active"][:, : self.n_agents] > 0) & self.running()[:, None]

    def scores(self) -> Scores:
        fish = self._state.fish
        return self._scores(fish[self._design.score], fish["finished"] > 0)

    def _scores(self, values: NDArray[Any], finished: Mask) -> Scores:
        """The search time of a fish that has not finished is only a bound. A return never is."""
        return Scores(values, cut_short=~finished & (self._design.score == "steps"))

    def policy_streams(self) -> Streams:
        streams = np.empty((self.n_envs, self.n_agents), np.uint64)
        self._fill_streams.call(self._state.worlds, streams)
        return streams

    def state(self) -> NDArray[Any]:
        return truth.whole_state(self._state, self.settings, self.state_space.dtype)

    def tracks(self) -> Tracks:
        state = self._state
        positions = np.empty((*state.fish.shape, 2), np.int16)
        last_moves = np.empty(state.fish.shape, np.uint8)
        present = np.empty(state.fish.shape, np.bool_)
        foods = np.empty((*state.foods.shape, 2), np.int16)
        self._fill_tracks.call(state.fish, state.foods, positions, last_moves, present, foods)
        return Tracks(positions, last_moves, present, foods[:, 0], foods)

    def landmark_positions(self) -> dict[str, NDArray[Any]]:
        landmarks = self._state.landmarks
        positions = np.stack([landmarks["row"], landmarks["column"]], axis=-1).astype(np.int16)
        return {name: positions[:, number] for number, name in enumerate(self._rules.landmarks)}

    def world_fields(self) -> dict[str, NDArray[Any]]:
        return {name: self._state.worlds[name] for name in self._rules.world_fields}

    def fish_fields(self) -> dict[str, NDArray[Any]]:
        return {name: self._state.fish[name] for name in self._rules.fish_fields}

    def messages(self) -> NDArray[np.uint8] | None:
        return truth.said(self._state, self.settings) if self._design.has_words else None

    @property
    def storage(self) -> tuple[Any, ...]:
        """Every array that the kernels read or write, in nested tuples. Snapshots copy from it."""
        return self._state, self._beliefs

    def world(self, env: int) -> World:
        """One instance as its rules see it, for Python to read."""
        world: World = inspect.unwrap(world_of)(with_attributes(self._state), env)
        return world

    def snapshot(self) -> list[bytes]:
        """All that rules can change."""
        state = self._state
        arrays = state.worlds, state.fish, state.foods, state.landmarks, state.cells
        return [each.tobytes() for each in arrays]

    def first_policy_streams(self, streams: Streams) -> Streams:
        """[stream, focal fish]: `policy_streams` of the episode that each stream would begin."""
        worlds = np.zeros(len(streams), self._state.worlds.dtype)
        worlds["episodes"] = streams
        truth.foresee_keys(worlds)
        policy_streams = np.empty((len(streams), self.settings.n_focal), np.uint64)
        self._fill_streams.call(worlds, policy_streams)
        return policy_streams

    def play(self, streams: Streams, chosen: NDArray[np.int64], n_scored: int) -> Scores:
        """Play an episode for each stream, and score the first `n_scored` fish.

        `chosen` is [episode, focal fish]: which of the `focal` scripts each fish follows.
        """
        first_memories = self._n_focal_scripts * np.arange(self.settings.n_focal)
        memories = np.ascontiguousarray(first_memories + chosen, np.uint32)
        shape = len(streams), n_scored
        values = np.empty(shape, np.float64 if self._design.sums_rewards else np.int64)
        finished = np.empty(shape, np.bool_)
        n_played = 0
        while n_played < len(streams):
            rest = [array[n_played:] for array in (streams, memories, values, finished)]
            n_played += self._play_on.call(self._state, self._beliefs, *rest, self._budget)
        return self._scores(values, finished)


def play_out(
    focal: str | ScriptedMix, settings: WorldSettings, streams: Streams, everyone: bool = False
) -> Scores | None:
    """`Game.play_out`: whole episodes inside the kernels. None unless every fish is scripted."""
    names = [focal] if isinstance(focal, str) else focal.names
    co_players = [policy for policy, _ in settings.mix]
    is_all_scripted = all(map(settings.is_scripted, [*names, *co_players]))
    if settings.game.make_env is not FishEnv or not is_all_scripted:
        return None
    env = FishEnv(settings, 1, [settings.game.scripted[name].script for name in names])
    if everyone:
        env.wait_for_everyone()
    chosen = np.zeros((len(streams), settings.n_focal), np.int64)
    if isinstance(focal, ScriptedMix):
        chosen[:] = focal.choose(env.first_policy_streams(streams))
        if not ((chosen >= 0) & (chosen < len(names))).all():  # Kernels do not check indexes.
            raise ValueError(f"a ScriptedMix must choose among its {len(names)} names")
    return env.play(streams, chosen, settings.n_fish if everyone else settings.n_focal)
