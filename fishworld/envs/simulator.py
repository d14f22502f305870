"""The batched `[world, agent]` simulator, for those who write their own multi-agent trainers."""

from typing import Any, Self

from numpy.typing import ArrayLike, NDArray

from fishworld.checks import one_of
from fishworld.envs.making import from_keywords
from fishworld.envs.many_worlds import ManyWorlds
from fishworld.protocols import RESTART, SKIP, Mask, Timestep
from fishworld.registry import DEFAULT_ID


class Simulator(ManyWorlds):
    """Steps many worlds of many focal agents at once. Every array begins `[world, agent]`.

    An agent that has finished has zeros for its observation, reward and flags, and its action is
    ignored. A world whose episode is over waits for `reset`, or with `autoreset` spends its next
    step beginning a new one. The spaces are those of one agent, and of one world's state.

    With `copy=False`, results are views that the next call overwrites, and must not be changed.
    `threads` share out the worlds, and change no result.
    """

    _VIEWS = (*ManyWorlds._VIEWS, "_lent")

    def __init__(
        self,
        n_worlds: int,
        *,
        env: str = DEFAULT_ID,
        autoreset: bool = False,
        copy: bool = True,
        threads: int = 1,
        render_mode: str | None = None,
        dtype: Any = None,
        **settings: Any,
    ) -> None:
        on_done = RESTART if one_of("autoreset", autoreset, (False, True)) else SKIP
        batch = from_keywords(env, n_worlds, settings, many=True, threads=threads)
        self.shape = (batch.n_envs, batch.n_agents)
        super().__init__(batch, self.shape, on_done, copy, render_mode, dtype)
        self.observation_space = self._space(batch.observation_space)
        self.action_space = batch.action_space
        self.state_space = self._space(batch.state_space)

    def _make_views(self) -> None:
        super()._make_views()
        self._lent = Timestep._make(self._views)

    @property
    def unwrapped(self) -> Self:
        return self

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
        return self._reset_some("mask", mask, seed, options)[0][0]

    def step(self, actions: ArrayLike) -> Timestep:
        """Returns `observations, rewards, terminated, truncated, infos`.

        The last is each fish's search time in a search world, and in general the game's one info.
        """
        self._take(actions)
        self._advance()
        if not (self._copy or self._dtype):
            return self._lent
        return tuple.__new__(Timestep, self._results())  # Timestep() runs Python code.

    def state(self) -> NDArray[Any]:
        """[world, ...]: the whole truth of each world, for a central critic."""
        return self._state()

    def render(self, world: int = 0) -> Any:
        """One world, as `render_mode` asks."""
        return self._render(range(self.shape[0])[world])
