"""A batch of search worlds, without talk or with it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from fishworld.baselines.decide import decisions_per_call
from fishworld.baselines.scripted import SCRIPTS, TALKERS
from fishworld.envs.compiled import CompiledWorld
from fishworld.envs.search import batch
from fishworld.envs.search.rules import DECOY_SLOT, FOOD_SLOT, LANDMARKS
from fishworld.envs.search.settings import SearchSettings, SearchTalkSettings
from fishworld.envs.search.state import new_state
from fishworld.errors import BadValueError
from fishworld.grid.observation import MAX_COUNT
from fishworld.grid.scenes import RANDOM_CELL, layout_from
from fishworld.grid.talk import messages
from fishworld.grid.talk_belief import SILENCE
from fishworld.grid.torus import N_MOVES, NO_MOVE
from fishworld.protocols import Mask, Scores, Streams
from fishworld.rendering.scene import Scene


class SearchEnv(CompiledWorld):
    kernels, scripts, new_state = batch, SCRIPTS, new_state
    info_name = "search_time"
    action_help = "the integer 0 (north), 1 (east), 2 (south) or 3 (west)"

    def __init__(self, settings: SearchSettings, n_envs: int) -> None:
        super().__init__(settings, n_envs)
        self.observation_space = spaces.Box(0, MAX_COUNT, self._state.sensed.shape, np.uint8)
        self.action_space = spaces.Discrete(N_MOVES)
        last_cell = [side - 1 for side in settings.shape]
        self._highest = last_cell * 2 + [*last_cell, NO_MOVE, 1] * settings.n_fish
        self.state_space = spaces.Box(0, np.maximum(self._highest, 1), dtype=np.int16)

    def wait_for_everyone(self) -> None:
        self._change_rules(n_awaited=self.settings.n_fish)

    def reset(self, mask: Mask, options: Mapping[str, Any] | None = None) -> None:
        layout = layout_from(options, self.settings, LANDMARKS)
        food, decoy = (layout[FOOD_SLOT], layout[DECOY_SLOT]) if len(layout) else (0, RANDOM_CELL)
        if decoy != RANDOM_CELL and food in (RANDOM_CELL, decoy):
            raise BadValueError("options['decoy'] needs options['food'], on a different cell")
        self._reset.call(self._state, mask, layout)

    def running(self) -> Mask:
        return self._state.worlds["n_awaited"] > 0  # type: ignore[no-any-return]

    def active(self) -> Mask:
        return (self._state.fish["active"][:, : self.n_agents] > 0) & self.running()[:, None]  # type: ignore[no-any-return]

    def scores(self) -> Scores:
        return Scores(self._state.fish["search_time"], self._state.fish["found"] == 0)

    def state(self) -> NDArray[np.int16]:
        """The food's and the decoy's cell, then each fish's cell, last move and find."""
        worlds, (positions, moves, present, food) = self._state.worlds, self.tracks()
        fish = np.dstack([positions, moves, ~present]).reshape(self.n_envs, -1)
        return np.column_stack([food, worlds["decoy_row"], worlds["decoy_column"], fish])

    def scene(self, env: int) -> Scene:
        world = self._state.worlds[env]
        decoy = (int(world["decoy_row"]), int(world["decoy_column"]))
        shown = decoy if self.settings.n_decoys else None
        return Scene.of(self.settings, world, self._state.fish[env], decoy=shown)

    @classmethod
    def play_out(cls, name: str, settings: SearchSettings, streams: Streams) -> Scores | None:
        """Wholly inside the kernels, for worlds in which every fish is scripted."""
        if (world := cls.scripted_world(name, settings)) is None:
            return None
        state, beliefs = world
        budget = decisions_per_call(state.rules.torus, beliefs, settings.n_fish)
        times, done = np.empty((len(streams), settings.n_focal), np.int64), 0
        found = np.empty(times.shape, np.bool_)
        while done < len(streams):
            done += batch.play_on(
                state, beliefs, streams[done:], times[done:], found[done:], budget
            )
        return Scores(times, ~found)


class SearchTalkEnv(SearchEnv):
    scripts = TALKERS

    def __init__(self, settings: SearchTalkSettings, n_envs: int) -> None:
        super().__init__(settings, n_envs)
        self.action_space, self.action_help = settings.actions(N_MOVES)
        highest = self._highest + [SILENCE, MAX_COUNT] * settings.n_fish
        self.state_space = spaces.Box(0, np.maximum(highest, 1), dtype=np.int16)

    def messages(self) -> NDArray[np.uint8]:
        """[env, fish, (topic, value)]: what each fish sent at the last step or reset."""
        said = messages(self._state.talk, self.n_envs)
        said[self._state.fish["search_time"] != self._state.worlds["steps"][:, None]] = SILENCE, 0
        return said

    def state(self) -> NDArray[np.int16]:
        """The search world's, then each fish's message."""
        return np.column_stack([super().state(), self.messages().reshape(self.n_envs, -1)])

    def scene(self, env: int) -> Scene:
        return super().scene(env).with_talk(self.messages()[env])
