"""What an evaluation is to play: a policy, an environment, and a fixed list of episodes."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, TypeVar

from fishworld import registry
from fishworld.baselines.learned.user_networks import introduce
from fishworld.checks import MAX_SEED, whole_number
from fishworld.envs.making import make_env
from fishworld.evaluation.execution import Workers
from fishworld.evaluation.progress import progress_bar
from fishworld.evaluation.scenarios import scenario_named, world_of
from fishworld.policies import resolve
from fishworld.policies.independence import CopiesInterfereError
from fishworld.policies.mixture import home_of
from fishworld.policies.named import as_named, text_of
from fishworld.policies.randomness import global_generators
from fishworld.policies.users import module_generators, users_policies
from fishworld.protocols import Policy, PolicyLike
from fishworld.scenario import MAX_EPISODES as MAX_EPISODES

Outcome = TypeVar("Outcome")

_BATCH_ROWS = 2048
_BATCH_BYTES = 2**27
_LEAST_SLOTS = 16
_EPISODES_PER_SLOT = 8
_MOST_CHUNKS = 4096


@dataclasses.dataclass(frozen=True)
class Plan:
    """The episodes to play, and how many at once. Episode k depends on the seed and k alone.

    Nothing here depends on the workers, so no number of them changes a result.
    """

    policy: Policy
    name: str
    settings: Any
    seed: int
    episodes: int
    n_agents: int
    """The focal ones, in each episode."""
    n_slots: int
    """How many episodes are played at once, if the policies allow."""
    scripted: str | None
    """The policy's name, if it is one of the environment's own."""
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
        network: type[Any] | str | None = None,
        **given: Any,
    ) -> "Plan":
        """From the arguments of `evaluate`. Whatever does not fit is refused here."""
        seed = whole_number("seed", seed, 0, MAX_SEED)
        if network is not None:
            introduce(network)
        policy = resolve.policy(source, deterministic=deterministic)
        env, given = world_of(scenario, env, given)
        if scenario is not None and episodes is None:
            episodes = scenario_named(scenario).episodes

        named = as_named(policy)
        if named:
            registration, implied = named.home(env, given, with_run=scenario is None)
        else:
            registration = registry.lookup(home_of([policy]) if env is None else env)
            implied = {}
        settings = resolve.checked_settings(registration, given, implied)
        settings = settings.with_policies(resolve.frozen)
        # Made before the policy is asked anything, so that a co-player's fault is not blamed on it.
        n_agents = make_env(settings, 1).n_agents

        name = policy.name
        scripted = name if named and name in settings.game.scripted else None
        if named:
            policy = named.playing(settings)
        episodes = settings.default_episodes if episodes is None else episodes
        episodes = whole_number("episodes", episodes, 1, MAX_EPISODES)
        bytes_per_slot = settings.bytes_per_env + n_agents * policy.bytes_per_row(settings)
        n_slots = _batch_size(episodes, n_agents, bytes_per_slot)
        return cls(policy, name, settings, seed, episodes, n_agents, n_slots, scripted)

    @cached_property
    def only_ours(self) -> bool:
        """Whether the co-players' policies are all names and run folders."""
        return all(text_of(each) is not None for each in self.settings.policies())

    @property
    def thread_safe(self) -> bool:
        """Whether several threads may play its episodes."""
        return self.policy.thread_safe and self._co_players_are("thread_safe")

    @cached_property
    def co_players_repeat(self) -> bool:
        """Whether the co-players act alike whenever an episode is played, in any batch."""
        return self._co_players_are("uses_streams")

    def _co_players_are(self, quality: str) -> bool:
        """Whether every co-player's `Policy` has this flag set, as our trained networks have."""
        for each in self.settings.policies():
            name = text_of(each)
            policy = each if name is None else self.settings.game.scripted.get(name)
            if policy is not None and not getattr(policy, quality, False):
                return False
        return True

    def seeded_generators(self, seed: int) -> contextlib.AbstractContextManager[None]:
        """A context in which any generator that users' code may share is seeded."""
        if self.thread_safe:
            return contextlib.nullcontext()
        return global_generators(seed, module_generators([self.policy, *self.settings.policies()]))

    def slots_for(self, n_episodes: int, in_step: bool = True) -> int:
        """How many of so many episodes can be played at once.

        A policy whose copies disturb one another can still move one agent in one episode at a
        time. If it has to move several, or two such policies meet, they are refused. Episodes are
        `in_step` if they are the slots of one batch, and not separate environments.
        """
        n_slots = min(self.n_slots, n_episodes)
        is_alone = n_slots == 1 and self.n_agents == 1 and self._co_players_are("thread_safe")
        if self.thread_safe or is_alone:
            return n_slots
        co_players_interfere = False
        if not self._co_players_are("thread_safe"):
            try:
                make_env(self.settings, 2)  # This checks each co-player, as it then has two rows.
            except CopiesInterfereError:
                co_players_interfere = True
        try:
            for policy in users_policies([self.policy]):
                policy.check_copies(self.settings, in_step)
        except CopiesInterfereError:
            if self.n_agents > 1 or co_players_interfere:
                raise
            return 1
        return 1 if co_players_interfere else n_slots

    def chunks(self) -> list[range]:
        """The episodes, in the runs that workers take one at a time."""
        size = self.chunk_size or _EPISODES_PER_SLOT * self.n_slots
        size = max(size, self.episodes // _MOST_CHUNKS)
        episodes = range(self.episodes)
        return [episodes[start : start + size] for start in episodes[::size]]

    def map(
        self, play: Callable[["Plan", range], Outcome], pool: Workers, doing: str, progress: bool
    ) -> Iterator[Outcome]:
        """What `play` gives for each chunk of episodes, in order."""
        # Each thread has environments of its own, and a very large one may fit in memory only once.
        pool = pool.suited_to(self.thread_safe, self.n_slots * self.settings.bytes_per_env)
        tasks = [partial(play, self, chunk) for chunk in self.chunks()]
        with progress_bar(f"{doing} {self.name}", len(tasks), progress) as show:
            for n_done, outcome in enumerate(pool.map(tasks), 1):
                yield outcome
                show(n_done)


def _batch_size(episodes: int, n_agents: int, bytes_per_slot: int) -> int:
    """Enough slots to be fast, but few enough that each plays several episodes, and all fit."""
    most_useful = min(_BATCH_ROWS // n_agents, episodes // (2 * _EPISODES_PER_SLOT))
    wanted = max(most_useful, _LEAST_SLOTS)
    affordable = _BATCH_BYTES // bytes_per_slot
    return max(min(episodes, wanted, affordable), 1)
