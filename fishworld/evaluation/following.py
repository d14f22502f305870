"""Following a policy move by move, through the same worlds that `evaluate` plays."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld import baselines, learned
from fishworld.baselines.signalling import plays_signalling
from fishworld.core.batch import SKIP
from fishworld.core.observer import FishPolicy
from fishworld.core.streams import EVALUATION, streams_for
from fishworld.envs.engine import BadActionError
from fishworld.envs.guests import ask, new_engine
from fishworld.evaluation import searches
from fishworld.evaluation.evaluate import describe
from fishworld.learned.run_folder import shipped_names
from fishworld.settings.checks import one_of
from fishworld.settings.world import SCRIPTED, WORLDS, PolicyLike, WorldSettings, world_settings

Integers = NDArray[np.int64]


@dataclasses.dataclass(frozen=True)
class Subject:
    """A batched policy, with the world that it is followed in."""

    policy: Callable[..., Any]
    env: str
    world: WorldSettings
    n_slots: int
    """How many worlds it is asked about at once."""

    @classmethod
    def of(
        cls,
        policy: PolicyLike,
        episodes: int,
        env: str | None = None,
        deterministic: bool = False,
        **settings: Any,
    ) -> "Subject":
        """From what `evaluate` takes: a name, a run folder or a function, and world settings."""
        if env is None and plays_signalling(policy, None):
            raise ValueError(f"{describe(policy)} plays a signalling game, and is no fish")
        if env is None and not callable(policy) and policy not in (*SCRIPTED, *shipped_names()):
            run = learned.open_run(policy)
            env, settings = run.env, run.settings | settings
        env = one_of("env", env or "Fishworld-v0", WORLDS)
        world = world_settings(env, **settings)
        n_slots = searches.batch_size(world, episodes)
        if not callable(policy):
            policy = baselines.make(
                policy, 0, env="Fishworld-v0", deterministic=deterministic, **world.as_keywords()
            )
        if isinstance(policy, FishPolicy):
            policy.check_fits(world)
        policy, n_slots = searches.as_batched(policy, world, n_slots)
        return cls(policy, env, world, n_slots)

    @property
    def is_thread_safe(self) -> bool:
        return isinstance(self.policy, FishPolicy) and not callable(self.world.others)


class Choices(NamedTuple):
    """The moves that focal fish have chosen and not yet made, with an entry for each fish."""

    rows: Integers
    """Its row in the policy's batch."""
    worlds: Integers
    """Its world's place in the list being played."""
    moves: Integers
    positions: Integers
    """[(row, column), fish]"""
    food: Integers
    """[(row, column), fish]"""


class Follower:
    """Plays worlds for an observer, who may look at `engine`, `report` and `policy` meanwhile."""

    def __init__(self, subject: Subject) -> None:
        policy = subject.policy
        self.policy = policy.fresh_copy() if isinstance(policy, FishPolicy) else policy
        self.engine = new_engine(subject.world, subject.n_slots)
        self.report = self.engine.new_report()
        self.n_truncated = 0

    def choices(self, seed: int, worlds: range) -> Iterator[Choices]:
        """Play `worlds` to their end, pausing before each step. A free slot takes the next."""
        engine, n_focal = self.engine, self.engine.settings.n_focal
        world_streams = streams_for(EVALUATION, seed, worlds.start, len(worlds))
        occupant, n_begun = np.zeros(engine.n_worlds, np.int64), 0
        while n_begun < len(worlds) or engine.running().any():
            free = np.flatnonzero(~engine.running())[: len(worlds) - n_begun]
            if len(free):
                occupant[free] = range(n_begun, n_begun + len(free))
                n_begun += len(free)
                beginning = np.bincount(free, minlength=engine.n_worlds) > 0
                engine.begin(beginning, streams=world_streams[occupant])
                engine.write_report(beginning, self.report)
                streams = engine.mind_streams()[:, :n_focal].ravel()
            due = engine.due(n_focal)
            try:
                actions = ask(self.policy, self.report.observations, due.ravel(), streams)
                engine.check_step(actions, SKIP)
            except BadActionError as error:
                error.world = worlds[occupant[error.world]]
                raise searches.PolicyError(f"with seed {seed}, {error}") from None
            except Exception as error:
                cause = f"{type(error).__name__}: {error}"
                raise searches.PolicyError(f"the policy failed: {cause}") from error
            yield self._choices(due, occupant, actions)
            if engine.step(actions, self.report, SKIP, True):
                self.n_truncated += int(np.count_nonzero(self.report.truncated))

    def _choices(self, due: NDArray[np.bool_], occupant: Integers, actions: Integers) -> Choices:
        worlds, fish = self.engine.state.worlds, self.engine.state.fish[:, : due.shape[1]]
        # A fish that sees the food at reset is due to act, but does not move.
        rows = np.flatnonzero(due & (fish["found"] == 0))
        slots = rows // due.shape[1]
        return Choices(
            rows,
            occupant[slots],
            actions[rows],
            np.array([fish["row"].take(rows), fish["column"].take(rows)], np.int64),
            np.array([worlds["food_row"][slots], worlds["food_column"][slots]], np.int64),
        )


def offset_cells(positions: Integers, food: Integers, shape: tuple[int, int]) -> Integers:
    """The flat cell of the food, in a map that has the fish at `(rows // 2, columns // 2)`."""
    offsets = food - positions + np.array(shape)[:, None] // 2
    return np.asarray(np.ravel_multi_index(tuple(offsets), shape, "wrap"))
