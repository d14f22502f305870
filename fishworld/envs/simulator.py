"""The batched `[world, agent]` simulator, for those who write their own multi-agent trainers."""

from typing import Any

from numpy.typing import ArrayLike, NDArray

from fishworld.checks import one_of
from fishworld.envs.adapter import Adapter
from fishworld.envs.making import from_keywords
from fishworld.protocols import REFUSED, RESTART, SKIP, Mask, Timestep
from fishworld.registry import DEFAULT_ID


class Simulator(Adapter):
    """Steps many worlds of many focal agents at once. Every array begins `[world, agent]`.

    An agent that has finished has zeros for its observation, reward and flags, and its action is
    ignored. A world whose episode is over waits for `reset`, or with `autoreset` spends its next
    step beginning a new one. The spaces are those of one agent, and of one world's state.

    With `copy=False`, results are views that the next call overwrites, and must not be changed.
    """

    _VIEWS = ("_step", "_views")

    def __init__(
        self,
        n_worlds: int,
        *,
        env: str = DEFAULT_ID,
        autoreset: bool = False,
        copy: bool = True,
        render_mode: str | None = None,
        dtype: Any = None,
        **settings: Any,
    ) -> None:
        on_done = RESTART if one_of("autoreset", autoreset, (False, True)) else SKIP
        self._copy = one_of("copy", copy, (False, True))
        batch = from_keywords(env, n_worlds, settings, many=True)
        self.shape = (batch.n_envs, batch.n_agents)
        super().__init__(batch, on_done, render_mode, dtype)
        self.observation_space = self._space(batch.observation_space)
        self.action_space = batch.action_space
        self.state_space = self._space(batch.state_space)

    def _make_views(self) -> None:
        super()._make_views()
        views: list[Any] = [rows.reshape(self.shape + rows.shape[1:]) for rows in self._out]
        for view in views:
            view.flags.writeable = False  # The next step erases only what the last one wrote.
        self._views = Timestep(*views)

    @property
    def searching(self) -> Mask:
        """Which agents' actions count at the next step."""
        return self._env.active()

    def reset(
        self,
        *,
        seed: int | None = None,
        mask: ArrayLike | None = None,
        options: dict[str, Any] | None = None,
    ) -> NDArray[Any]:
        """Reset every world, or those in `mask`. World i is seeded with `seed + i`."""
        chosen = self._everyone if mask is None else self._checked_mask("mask", mask)
        self._reset(chosen, seed, options, self._out)
        return self._results().observations

    def step(self, actions: ArrayLike) -> Timestep:
        """Returns `observations, rewards, terminated, truncated, infos`.

        The last is each fish's search time in a search world, and in general the game's one info.
        """
        self._actions[:] = self._check.many(actions, self.shape)
        first = None if self._display is None else ~self._env.running()
        if self._step() == REFUSED:
            self._check.explain(self._env, self._actions, self._on_done)
        if first is not None:
            self._show(self._out, first & (self._on_done == RESTART))
        return self._results()

    def _results(self) -> Timestep:
        observations, *rest = views = self._views
        if self._copy:
            observations = observations.astype(self._dtype or observations.dtype)
            return Timestep(observations, *[array.copy() for array in rest])
        return (
            views._replace(observations=observations.astype(self._dtype)) if self._dtype else views
        )

    def state(self) -> NDArray[Any]:
        """[world, ...]: the whole truth of each world, for a central critic."""
        return self._state()

    def render(self, world: int = 0) -> Any:
        """One world, as `render_mode` asks."""
        return self._render(range(self.shape[0])[world])
