"""Playing profiles, which say how many of a world's agents follow each policy."""

import collections
import dataclasses
import hashlib
import itertools
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

from fishworld.envs.making import make_env
from fishworld.errors import BadValueError
from fishworld.evaluation.execution import Workers, progress_bar
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.rollout import Rollout, play
from fishworld.grid.settings import GridSettings
from fishworld.policies.audit import NeedsPlainLoopError, SharedStateError
from fishworld.policies.lottery import Lineup
from fishworld.protocols import Policy, PolicyLike

Profiles = NDArray[np.int64]
"""[..., policy]: how many agents follow each."""
Floats = NDArray[np.float64]

_BLOCK_ROWS = 2048
_BLOCK_BYTES = 2**27
_TRIAL_ROWS = 512
_UNLIKE = 1e-12
"""Seats differ if chance alone would set their scores so far apart this rarely."""


def refuse_seating(given: Mapping[str, Any]) -> None:
    if seated := given.keys() & {"others", "n_focal"}:
        raise BadValueError(f"the population takes every seat, so leave out {min(seated)}")


def whole_population(settings: Any) -> tuple[Any, int]:
    """The settings with every agent focal, and how many there are."""
    differ = f"the agents of {settings.env} differ, and those of a population must be alike"
    if isinstance(settings, GridSettings):
        if settings.n_decoys:
            raise BadValueError(f"{differ}: n_decoys of them seek another food")
        settings = settings.replace(n_focal=settings.n_fish, others={})
    elif settings.policy_holders():
        raise BadValueError(f"{differ}: its settings name a partner")
    if (n_agents := make_env(settings, 1).n_agents) < 2:
        raise BadValueError(f"a population needs two agents or more, and {settings.env} has one")
    return settings, n_agents


def plan_in(settings: Any, source: PolicyLike, seed: int, **changes: Any) -> Plan:
    return Plan.of(source, settings.env, 1, seed, **settings.as_keywords() | changes)


def first_world(*label: object) -> int:
    """The start of a run of worlds that no other label, and no evaluation, will meet."""
    return 2**61 + int.from_bytes(hashlib.sha256(repr(label).encode()).digest()[:7])


class Block(NamedTuple):
    """Consecutive worlds, and each one's profile, as far as the last policy that is present."""

    first: int
    profiles: tuple[tuple[int, ...], ...]

    @classmethod
    def of(cls, first: int, profiles: Profiles) -> "Block":
        width = np.flatnonzero(profiles.any(axis=0))[-1] + 1
        return cls(first, tuple(map(tuple, profiles[:, :width].tolist())))


@dataclasses.dataclass
class Arena:
    """It keeps what it has played, and so never plays a block twice."""

    settings: Any
    n_agents: int
    seed: int
    episodes: int
    policies: dict[str, Policy | None]
    """By name. A file cannot hold a function or a model, so those are None once loaded."""
    pool: Workers = Workers()
    progress: bool = False
    played: dict[Block, Floats] = dataclasses.field(default_factory=dict)
    """[world, policy]: the mean score of a policy's agents, or 0 if it has none."""
    trials: tuple[Floats, ...] = ()
    """For each policy, [world, seat]: its scores in a few worlds, among those before it."""
    _members: tuple[Plan, ...] = ()

    @property
    def n_policies(self) -> int:
        return len(self.policies)

    @property
    def sign(self) -> int:
        """What makes a score something to maximise."""
        return -1 if self.settings.game.metric.lower_is_better else 1

    def share_of_episodes(self, divisor: float) -> int:
        return max(int(self.episodes / divisor), 32)

    def scores(self, runs: Sequence[tuple[int, Profiles]], doing: str = "") -> list[Floats]:
        """[world, policy] for each run of worlds, given by the first one and their profiles."""
        size = self._block_size()
        blocks = [
            [Block.of(first + n, profiles[n : n + size]) for n in range(0, len(profiles), size)]
            for first, profiles in runs
        ]
        if new := [b for b in dict.fromkeys(itertools.chain(*blocks)) if b not in self.played]:
            self._play(new, doing)
        return [np.concatenate([self._padded(block) for block in run]) for run in blocks]

    def policy(self, name: str) -> Policy:
        if (policy := self.policies[name]) is None:
            raise BadValueError(
                f"this needs {name} itself, which a saved table cannot hold; give the policies to "
                "fishworld.payoffs, with the table's file as `out`"
            )
        return policy

    def members(self) -> tuple[Plan, ...]:
        """Each policy, ready to play. A new one has a trial, and a loaded one repeats its trial."""
        names, n_ready = list(self.policies), len(self._members)
        new = [plan_in(self.settings, self.policy(name), self.seed) for name in names[n_ready:]]
        members, trials = (*self._members, *new), list(self.trials)
        for n in range(n_ready, len(names)):
            scores = _trial(members[: n + 1])
            if n == len(trials):
                trials.append(scores)
                _refuse_unlike_seats(np.concatenate(trials), self.settings.env)
            elif not is_repeat(scores, trials[n]):
                raise BadValueError(
                    f"{names[n]} no longer scores as it did when this table was saved: it or the "
                    "game has changed, so begin a new table"
                )
        self._members, self.trials = members, tuple(trials)
        return members

    def _block_size(self) -> int:
        return max(
            min(_BLOCK_ROWS // self.n_agents, _BLOCK_BYTES // self.settings.bytes_per_env), 1
        )

    def _padded(self, block: Block) -> Floats:
        scores = self.played[block]
        return np.pad(scores, ((0, 0), (0, self.n_policies - scores.shape[1])))

    def _play(self, blocks: list[Block], doing: str) -> None:
        members, n_bytes = self.members(), self._block_size() * self.settings.bytes_per_env
        pool = self.pool.suited_to(all(member.thread_safe for member in members), n_bytes)
        tasks = [partial(_mean_scores, members, block) for block in blocks]
        with progress_bar(doing, len(tasks), self.progress and bool(doing)) as show:
            for n, scores in enumerate(pool.map(tasks)):
                self.played[blocks[n]] = scores
                show(n + 1)


def _trial(members: Sequence[Plan]) -> Floats:
    """[world, seat]: the scores in a few worlds, in each of which the last member has a seat."""
    n_agents, n_policies = members[0].n_agents, len(members)
    first = first_world("trial", n_policies)
    shape = max(_TRIAL_ROWS // n_agents, 4), n_agents
    seats = np.random.default_rng(first).integers(n_policies, size=shape)
    seats[:, 0] = n_policies - 1
    return _play_seated(members, first, seats)[1]


def is_repeat(scores: Floats, earlier: Floats) -> bool:
    """Another machine's rounding may tip a rare action, so a few worlds of a trial may differ."""
    return bool(np.isclose(scores, earlier).all(axis=1).mean() >= 0.9)


def _refuse_unlike_seats(scores: Floats, env: str) -> None:
    """An analysis of variance of [world, seat], for worlds whose seats were dealt at random."""
    n_worlds, n_seats = scores.shape
    lead = scores - scores.mean(axis=1, keepdims=True)
    between = n_worlds * np.square(lead.mean(axis=0)).sum()
    within = lead.var(axis=0).sum() * n_worlds / (n_worlds - 1) + 1e-18 * np.square(scores).sum()
    if between and fdtrc(n_seats - 1, (n_seats - 1) * (n_worlds - 1), between / within) < _UNLIKE:
        means = scores.mean(axis=0)
        raise BadValueError(
            f"the agents of {env} differ: with the same policies, agent {means.argmax()} scores "
            f"{means.max():.4g} and agent {means.argmin()} scores {means.min():.4g}"
        )


def _mean_scores(members: Sequence[Plan], block: Block) -> Floats:
    profiles = np.array(block.profiles)
    policies = np.arange(profiles.shape[1])
    seats = np.array([policies.repeat(profile) for profile in profiles])
    present, settings = [members[n] for n in np.unique(seats)], members[0].settings
    if settings.game.play_out and all(member.scripted for member in present):
        seats, scores = _play_scripted(members, block)
    else:
        seats, scores = _play_seated(members, block.first, seats)
    totals = np.einsum("wa,wap->wp", scores, seats[..., None] == policies)
    return totals / np.maximum(profiles, 1)  # type: ignore[no-any-return]


def _play_scripted(members: Sequence[Plan], block: Block) -> tuple[Profiles, Floats]:
    """Inside the game's own kernels, one profile after another. Returns the seats and scores."""
    seats, scores, start = [], [], block.first
    names, settings = [member.scripted for member in members], members[0].settings
    for profile, worlds in itertools.groupby(block.profiles):
        seated = np.arange(len(profile)).repeat(profile)
        first, n_focal = names[seated[0]], profile[seated[0]]
        others = collections.Counter(names[n] for n in seated[n_focal:])
        plan = plan_in(settings, first, members[0].seed, n_focal=n_focal, others=others)
        # The world seats the others by name, and in an order of its own.
        order = [name for name, _ in plan.settings.mix]
        seated[n_focal:] = sorted(seated[n_focal:], key=lambda n: order.index(names[n]))
        stop = start + len(list(worlds))
        plan = dataclasses.replace(plan, n_slots=stop - start)
        seats += [seated] * (stop - start)
        scores.append(play(plan, range(start, stop), everyone=True).values)
        start = stop
    return np.array(seats), np.concatenate(scores)


def _play_seated(members: Sequence[Plan], first: int, seats: Profiles) -> tuple[Profiles, Floats]:
    """All worlds in one batch, if the policies allow. Returns the dealt seats and the scores."""
    seats = np.random.default_rng([members[0].seed, first]).permuted(seats, axis=1)

    def scores(start: int, stop: int, plain: bool) -> Floats:
        lineup = Lineup([member.policy for member in members], seats[start:stop].ravel())
        plan = dataclasses.replace(members[0], policy=lineup, n_slots=stop - start, plain=plain)
        return Rollout(plan, range(first + start, first + stop)).finish().values

    try:
        return seats, scores(0, len(seats), plain=False)
    except SharedStateError:
        raise  # The agents of one world would still share it.
    except NeedsPlainLoopError:
        return seats, np.concatenate([scores(n, n + 1, plain=True) for n in range(len(seats))])
