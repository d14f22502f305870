"""Playing episodes for a payoff table, and remembering their scores.

A *profile* says how many of an episode's agents follow each policy. The `Arena` is asked for the
scores of episodes with given profiles. It plays those that it lacks, in *blocks* of consecutive
episodes, and keeps them. Which agent follows which policy is drawn anew for every episode.
"""

import contextlib
import dataclasses
import hashlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fishworld.envs.making import make_env
from fishworld.errors import BadValueError
from fishworld.evaluation.execution import Workers
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.progress import progress_bar
from fishworld.grid.settings import GridSettings
from fishworld.populations.fingerprints import Fingerprint, digest_of, refuse_unlike_agents
from fishworld.populations.playing import Profiles, play_profiles, play_trial
from fishworld.protocols import Policy, Scores
from fishworld.settings import Settings

_BLOCK_ROWS = 2048
_BLOCK_BYTES = 2**27
_LEAST_EPISODES = 32


def refuse_slot_settings(given: Mapping[str, Any]) -> None:
    """Refuse the settings that say who controls which agent, since the population decides that."""
    if refused := given.keys() & {"others", "n_focal"}:
        raise BadValueError(f"the population controls every agent, so leave out {min(refused)}")


def whole_population(settings: Settings) -> tuple[Settings, int]:
    """The settings with every agent focal, and how many agents there are."""
    differ = f"the agents of {settings.env} differ, and those of a population must be alike"
    if isinstance(settings, GridSettings):
        for name in settings.role_counts:
            if getattr(settings, name):
                raise BadValueError(f"{differ}: {name} of them have a role of their own")
        settings = settings.replace(n_focal=settings.n_fish, others={})
    elif settings.policy_holders():
        raise BadValueError(f"{differ}: its settings name a partner")
    n_agents = make_env(settings, 1).n_agents
    if n_agents < 2:
        raise BadValueError(f"a population needs two agents or more, and {settings.env} has one")
    return settings, n_agents


def first_episode(*label: object) -> int:
    """The start of a series of episodes that no other label, and no evaluation, will meet."""
    return 2**61 + int.from_bytes(hashlib.sha256(repr(label).encode()).digest()[:7])


class Block(NamedTuple):
    """Consecutive episodes, from number `first`, and each one's profile.

    The profiles end at the last policy that is present, so adding a policy changes no block.
    """

    first: int
    profiles: tuple[tuple[int, ...], ...]

    @classmethod
    def of(cls, first: int, profiles: Profiles) -> "Block":
        width = np.flatnonzero(profiles.any(axis=0))[-1] + 1
        return cls(first, tuple(map(tuple, profiles[:, :width].tolist())))

    def includes(self, policy: int) -> bool:
        return any(policy < len(profile) and profile[policy] for profile in self.profiles)


@dataclasses.dataclass
class Arena:
    """An environment, the policies of a table, and the scores of every block played so far."""

    settings: Settings
    n_agents: int
    seed: int
    episodes: int
    """How many episodes measure one policy in one population."""
    policies: dict[str, Policy | None]
    """By name. A file cannot hold a function or a model, so those are None once loaded."""
    pool: Workers = Workers()
    progress: bool = False
    played: dict[Block, Scores] = dataclasses.field(default_factory=dict)
    """[episode, policy]: the mean score of a policy's agents, or 0 if it has none."""
    fingerprints: tuple[Fingerprint, ...] = ()
    """For each policy, what it was like when it played."""
    _plans: tuple[Plan, ...] = ()
    _latest_digests: tuple[str, ...] = ()

    @property
    def n_policies(self) -> int:
        return len(self.policies)

    @property
    def sign(self) -> int:
        """The factor that makes a score something to maximise."""
        return -1 if self.settings.game.metric.lower_is_better else 1

    def share_of_episodes(self, divisor: float) -> int:
        """A smaller sample than `episodes`, but large enough to have an error."""
        return max(int(self.episodes / divisor), _LEAST_EPISODES)

    def scores(self, series: Sequence[tuple[int, Profiles]], doing: str = "") -> list[Scores]:
        """[episode, policy] for each series of episodes, given as its first one and the profiles.

        `doing` labels a progress bar.
        """
        blocks = [self._blocks(first, profiles) for first, profiles in series]
        wanted = dict.fromkeys(itertools.chain(*blocks))
        if missing := [block for block in wanted if block not in self.played]:
            # Each block is kept as it comes, so that an interruption loses little.
            self.played.update(self._play(self.plans(), missing, doing))
        return [self._joined(some) for some in blocks]

    def policy(self, name: str) -> Policy:
        """The policy itself, which a loaded table may lack."""
        policy = self.policies[name]
        if policy is None:
            raise BadValueError(
                f"this needs {name} itself, which a saved table cannot hold; give the policies to "
                "fishworld.payoffs, with the table's file as `out`"
            )
        return policy

    def plans(self) -> tuple[Plan, ...]:
        """Each policy, ready to play. Those of a loaded table must be as they were when saved."""
        n_ready = len(self._plans)
        if n_ready == self.n_policies:
            return self._plans
        plans = self._plans + tuple(map(self._plan, list(self.policies)[n_ready:]))
        digests = [digest_of(plan) for plan in plans]  # First, since playing may change them.
        fingerprints = self.fingerprints[:n_ready]
        for number in range(n_ready, self.n_policies):
            trial = play_trial(plans[: number + 1], first_episode("trial", number + 1))
            fingerprints += (Fingerprint(digests[number], trial),)
            refuse_unlike_agents(fingerprints, self.settings.env)

        ready = dataclasses.replace(self, _plans=plans, fingerprints=fingerprints)
        ready.refuse_if_changed(self.fingerprints, self.played, "this table")
        self._plans, self.fingerprints = plans, fingerprints
        self._latest_digests = tuple(map(digest_of, plans))
        return plans

    def refuse_if_changed(
        self, earlier: Sequence[Fingerprint], played: Mapping[Block, Scores], where: str
    ) -> None:
        """Refuse scores that were `played` earlier, unless our policies would repeat them."""
        for number, (now, then) in enumerate(zip(self.fingerprints, earlier, strict=False)):
            if not now.repeats_trial_of(then):
                raise self._has_changed(number, where)
            if then.digest not in (None, now.digest):
                self._replay(number, played, where)

    @contextlib.contextmanager
    def watching_for_changes(self) -> Iterator[None]:
        """Wraps a question, to notice a policy that was trained or edited since the last one."""
        for number, plan in enumerate(self._plans):
            if digest_of(plan) != self._latest_digests[number]:
                self._replay(number, self.played, "this table")
        try:
            yield
        finally:
            self._latest_digests = tuple(map(digest_of, self._plans))

    def _replay(self, policy: int, played: Mapping[Block, Scores], where: str) -> None:
        """Play all of a policy's episodes again. An edit that changes none of them is harmless."""
        blocks = [block for block in played if block.includes(policy)]
        for block, scores in self._play(self.plans(), blocks, "checking a changed policy"):
            if not np.allclose(scores.values, played[block].values, rtol=1e-9, atol=0):
                raise self._has_changed(policy, where)

    def _has_changed(self, policy: int, where: str) -> BadValueError:
        return BadValueError(
            f"{list(self.policies)[policy]} no longer scores as it did in {where}: it, a co-player "
            "or the environment has changed, so begin a new table"
        )

    def _plan(self, name: str) -> Plan:
        keywords = self.settings.as_keywords()
        return Plan.of(self.policy(name), self.settings.env, 1, self.seed, **keywords)

    def _block_size(self) -> int:
        affordable = _BLOCK_BYTES // self.settings.bytes_per_env
        return max(min(_BLOCK_ROWS // self.n_agents, affordable), 1)

    def _blocks(self, first: int, profiles: Profiles) -> list[Block]:
        size = self._block_size()
        starts = range(0, len(profiles), size)
        return [Block.of(first + start, profiles[start : start + size]) for start in starts]

    def _joined(self, blocks: Sequence[Block]) -> Scores:
        """The blocks' scores, one after another, with a column for every policy."""
        shape = sum(len(block.profiles) for block in blocks), self.n_policies
        joined = Scores(np.zeros(shape), np.zeros(shape, np.bool_))
        start = 0
        for block in blocks:
            values, cut_short = self.played[block]
            place = np.s_[start : start + len(values), : values.shape[1]]
            joined.values[place] = values
            joined.cut_short[place] = cut_short
            start += len(values)
        return joined

    def _play(
        self, plans: Sequence[Plan], blocks: Sequence[Block], doing: str
    ) -> Iterator[tuple[Block, Scores]]:
        n_bytes = self._block_size() * self.settings.bytes_per_env
        pool = self.pool.suited_to(all(plan.thread_safe for plan in plans), n_bytes)
        tasks = [partial(play_profiles, plans, each.first, each.profiles) for each in blocks]
        with progress_bar(doing, len(tasks), self.progress and bool(doing)) as show:
            for number, scores in enumerate(pool.map(tasks)):
                yield blocks[number], scores
                show(number + 1)
