"""`Simulator`: many instances of many agents in arrays, for those who write their own trainers."""

import functools
from typing import Any, Self

from numpy.typing import ArrayLike, NDArray

from fishworld.checks import one_of
from fishworld.envs.array_adapter import ArrayAdapter
from fishworld.envs.fish.snapshot import Rows, SnapshotFormat
from fishworld.envs.making import from_keywords
from fishworld.errors import BadValueError
from fishworld.protocols import RESTART, SKIP, Mask, Timestep
from fishworld.registry import DEFAULT_ID


class Simulator(ArrayAdapter):
    """Steps `n_worlds` instances of an environment at once. Arrays begin `[instance, agent]`.

    An agent that has finished has zeros for its observation, reward and flags, and its action is
    ignored. An instance whose episode is over waits for `reset`, or with `autoreset` spends its
    next step beginning a new one. The spaces are those of one agent, and of one instance's state.

    With `copy=False`, results are views that the next call overwrites, and must not be changed.
    `threads` share out the instances, and change no result.
    """

    _VIEWS = (*ArrayAdapter._VIEWS, "_lent")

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
        """Reset every instance, or those in `mask`, and return all the observations.

        Instance i is seeded with `seed + i`.
        """
        results, _ = self._reset_some("mask", mask, seed, options)
        return Timestep._make(results).observations

    def step(self, actions: ArrayLike) -> Timestep:
        """Returns `observations, rewards, terminated, truncated, infos`.

        `infos` holds one number for each agent. In a search, that is its search time so far.
        """
        self._take(actions)
        self._advance()
        if not (self._copy or self._dtype):
            return self._lent
        return tuple.__new__(Timestep, self._results())  # Timestep() runs Python code.

    def state(self) -> NDArray[Any]:
        """[instance, entry]: the true state, for a central critic. See `state_layout`."""
        return self._state()

    def snapshot(self) -> Rows:
        """`uint8[instance, byte]`: all that `restore` needs to go on from this moment.

        A row includes its instance's random streams, so the same actions then give the same
        results. Every fish environment has snapshots, unless some of its `others` run in Python.
        """
        snapshots = self._snapshot_format
        self._require_reset()
        return snapshots.take(self._env, self._out.infos)

    def restore(self, rows: ArrayLike) -> NDArray[Any]:
        """Put each instance in the state of one row of a `snapshot`, and return the observations.

        Rows may be reordered and repeated, and may come from any `Simulator` with the same
        settings. If a row has other settings or is damaged, this raises and nothing changes.
        """
        if self.render_mode is not None:
            raise BadValueError(
                "restore needs a Simulator without a render_mode: pictures show a map of what the "
                "first fish has seen in the whole episode, which is not in a snapshot"
            )
        out = self._out
        self._snapshot_format.restore(rows, self._env, out.infos)
        for results in (out.observations, out.rewards, out.terminated, out.truncated):
            results.fill(0)
        self._env.observe(self._everyone, out)
        self._started = True
        self._latest = out
        return Timestep._make(self._results()).observations

    @functools.cached_property
    def _snapshot_format(self) -> SnapshotFormat:
        return SnapshotFormat(self._env)

    def render(self, world: int = 0) -> Any:
        """A text or a picture of one instance, as `render_mode` asks."""
        instances = range(self.shape[0])
        return self._render(instances[world])
