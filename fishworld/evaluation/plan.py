"""What is to be played: a policy, a world, and a fixed list of episodes."""

import dataclasses
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

from fishworld import registry
from fishworld.checks import MAX_SEED, whole_number
from fishworld.envs.making import make_env
from fishworld.evaluation.execution import Workers
from fishworld.evaluation.progress import progress_bar
from fishworld.evaluation.scenarios import MAX_EPISODES as MAX_EPISODES
from fishworld.evaluation.scenarios import scenario_named, world_of
from fishworld.policies import resolve
from fishworld.policies.audit import NeedsPlainLoopError, SharedStateError
from fishworld.policies.mixture import home_of
from fishworld.policies.named import Named
from fishworld.protocols import Policy, PolicyLike
from fishworld.settings import Settled

Outcome = TypeVar("Outcome")

_BATCH_ROWS = 2048
_BATCH_BYTES = 2**27
_LEAST_SLOTS = 16
_EPISODES_PER_SLOT = 8
_MOST_CHUNKS = 4096


@dataclasses.dataclass(frozen=True)
class Plan:
    """Episode k depends on the seed and k alone. Nothing here depends on the workers."""

    policy: Policy
    name: str
    settings: Any
    seed: int
    episodes: int
    n_agents: int
    """The focal ones, in each episode."""
    n_slots: int
    """How many episodes are played at once."""
    scripted: str | None
    """The policy's name, if it is one of the game's own."""
    plain: bool = False
    """Whether worlds are played one at a time, whatever `n_slots`, as in a plain loop."""
    chunk_size: int | None = None
    """For work so slow that progress should show after fewer episodes than usual."""

    @classmethod
    def of(
        cls,
        source: PolicyLike,
        env: str | None = None,
        episodes: int | None = None,
        seed: int = 0,
        deterministic: bool = False,
        scenario: Any = None,
        **given: Any,
    ) -> "Plan":
        """From the arguments of `evaluate`. Whatever does not fit is refused here."""
        seed = whole_number("seed", seed, 0, MAX_SEED)
        policy = resolve.policy(source, deterministic=deterministic)
        env, given = world_of(scenario, env, given)
        if scenario is not None and episodes is None:
            episodes = scenario_named(scenario).episodes
        if isinstance(policy, Named):
            registration, its_own = policy.home(env, given, with_run=scenario is None)
        else:
            registration, its_own = registry.lookup(home_of([policy]) if env is None else env), {}
        settings = resolve.checked_settings(registration, given, its_own)
        settings = settings.with_policies(resolve.frozen)
        n_agents = make_env(settings, 1).n_agents  # A fault in the others is not the policy's.
        name, scripted = policy.name, None
        if isinstance(policy, Named):
            scripted = Settled(name) if name in settings.game.scripted else None
            policy = policy.playing(settings)

        episodes = settings.default_episodes if episodes is None else episodes
        episodes = whole_number("episodes", episodes, 1, MAX_EPISODES)
        affordable = _BATCH_BYTES // (
            settings.bytes_per_env + n_agents * policy.bytes_per_row(settings)
        )
        wanted = max(
            min(_BATCH_ROWS // n_agents, episodes // (2 * _EPISODES_PER_SLOT)), _LEAST_SLOTS
        )
        n_slots = max(min(episodes, wanted, affordable), 1)
        return cls(policy, name, settings, seed, episodes, n_agents, n_slots, scripted)

    @property
    def only_ours(self) -> bool:
        """Whether the other agents' policies are all names and folders."""
        return all(isinstance(each, str | Named) for each in self.settings.policies())

    @property
    def thread_safe(self) -> bool:
        table = self.settings.game.scripted
        others = (
            table.get(getattr(each, "source", each)) if isinstance(each, str | Named) else each
            for each in self.settings.policies()
        )  # None stands for a trained network.
        return all(it is None or getattr(it, "thread_safe", False) for it in (self.policy, *others))

    def chunks(self) -> list[range]:
        size = self.chunk_size or _EPISODES_PER_SLOT * self.n_slots
        size = max(size, self.episodes // _MOST_CHUNKS)
        return [
            range(self.episodes)[start : start + size] for start in range(0, self.episodes, size)
        ]

    def map(
        self, play: Callable[["Plan", range], Outcome], pool: Workers, doing: str, progress: bool
    ) -> Iterator[Outcome]:
        """The outcome of each chunk of episodes, in order.

        If a batch proves to score otherwise than a plain loop, the plain loop takes over.
        """
        # Each thread has worlds of its own, and a very large one may fit in memory only once.
        pool = pool.suited_to(self.thread_safe, self.n_slots * self.settings.bytes_per_env)
        plan, chunks, n_done = self, self.chunks(), 0
        with progress_bar(f"{doing} {self.name}", len(chunks), progress) as show:
            while n_done < len(chunks):
                tasks = [partial(play, plan, chunk) for chunk in chunks[n_done:]]
                try:
                    for outcome in pool.map(tasks):
                        yield outcome
                        show(n_done := n_done + 1)
                except NeedsPlainLoopError as error:
                    if plan.plain or (n_done and isinstance(error, SharedStateError)):
                        raise
                    plan = dataclasses.replace(self, plain=True)
