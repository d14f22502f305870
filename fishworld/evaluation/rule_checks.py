"""The part of `check_game` that tests a fish environment's rules, by playing random episodes.

Mistakes such as an index out of bounds raise their own errors as the episodes are played. The tests
here are for what no single step can show, such as whether a variant keeps its promises.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines.fish import ScriptedFish
from fishworld.envs.fish.env import FishEnv
from fishworld.errors import RuleError, UsageError
from fishworld.grid.actions import action_sizes
from fishworld.grid.rules import layout_of, rules_of
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import N_MOVES
from fishworld.kernels.rule import Rule
from fishworld.kernels.streams import environment_streams
from fishworld.protocols import SKIP, Timestep

_N_EPISODES = 60
_N_STEPS = 150
_ONLY_INSTANCE = np.ones(1, np.bool_)


class _Steps(NamedTuple):
    """What happened to the first fish, with a row for each step, episode after episode."""

    moves: NDArray[Any]
    observations: NDArray[Any]
    rewards: NDArray[Any]
    terminated: NDArray[Any]
    n_present: NDArray[Any]
    """How many fish could be seen."""


def check_fish_rules(settings: Any) -> None:
    """Raise a `RuleError` for the first fault found. An environment without such rules passes."""
    rules = rules_of(settings)
    if rules is None:
        return
    for name, policy in settings.game.scripted.items():
        if isinstance(policy, ScriptedFish) and isinstance(policy.script.move, Rule):
            _play(settings.replace(n_focal=1, others=name))
    if not settings.is_scripted("random"):
        return
    settings = settings.replace(n_focal=1, others="random")
    steps = _play(settings)
    _check_repeatable(settings, steps)
    _check_stays_are_shown(settings, steps)
    if any(isinstance(function, Rule) for function in rules.functions):
        for name, value in rules.probes.items():
            _check_inherited_setting(settings, steps, name, value)
    if settings.shared_reward:
        return  # The two promises are about a fish's own rewards.
    if rules.only_seen and settings.n_fish > 2:
        _check_only_seen(settings, steps)
    if rules.usual_search:
        _check_usual_search(settings, steps)


def _check_repeatable(settings: WorldSettings, steps: _Steps) -> None:
    if not _same(steps, _play(settings)):
        raise RuleError(
            "a seed must repeat its episodes, so draw all random numbers with random_below or "
            "random_share"
        )


def _check_stays_are_shown(settings: WorldSettings, steps: _Steps) -> None:
    """After a stay, none of the flags for the last move is set."""
    layout = layout_of(settings)
    flags = steps.observations[:, layout["last_move"]]
    if "stayed" not in layout and not flags.any(axis=1).all():
        raise RuleError(
            "a fish can fail to move, which its observation must show: add worlds.STAYED to parts"
        )


def _check_inherited_setting(settings: WorldSettings, steps: _Steps, name: str, value: Any) -> None:
    """Another value of a setting must change the episodes, or a user who sets it is misled."""
    usual = getattr(settings, name)
    if usual == value or settings.n_fish == 1:
        return
    try:
        changed = settings.replace(**{name: value})
    except UsageError:
        return  # The environment refuses the value, and so misleads nobody.
    if _same(steps, _play(changed)):
        raise RuleError(
            f"the inherited setting {name} does nothing under these rules. Call the rules that "
            f"yours replace, or fix it with `{name} = setting({usual}, 'unused', "
            f"({usual}, {usual}))`"
        )


def _check_only_seen(settings: WorldSettings, steps: _Steps) -> None:
    """With fewer co-players, nothing may differ but what a fish sees of them."""
    without_roles = {name: 0 for name in settings.role_counts if getattr(settings, name)}
    in_a_pair = _play(settings.replace(n_fish=2, **without_roles))
    if not _same(_without_neighbours(settings, steps), _without_neighbours(settings, in_a_pair)):
        raise RuleError(
            "only_seen is True, but other fish change what happens to one that ignores them"
        )


def _without_neighbours(settings: WorldSettings, steps: _Steps) -> _Steps:
    layout = layout_of(settings)
    observations = steps.observations.copy()
    for name in layout.neighbours:
        observations[:, layout[name]] = 0
    return steps._replace(observations=observations, n_present=np.empty(0))


def _check_usual_search(settings: WorldSettings, steps: _Steps) -> None:
    """A fish must move as it chose, lose 1 a move, and finish just when it senses the one food."""
    layout = layout_of(settings)
    flags = steps.observations[:, layout["last_move"]]
    has_begun = flags[:, N_MOVES] == 0  # Otherwise it sensed the food at reset, and never moved.
    senses_food = steps.observations[:, layout["food"]].any(axis=1)

    finds_as_usual = settings.n_foods == 1 and np.array_equal(steps.terminated, senses_food)
    moves_as_chosen = (flags.argmax(axis=1) == steps.moves)[has_begun].all()
    costs_as_usual = (steps.rewards[has_begun] == -1).all()
    if not (finds_as_usual and moves_as_chosen and costs_as_usual):
        raise RuleError(
            "usual_search is True, but moves, rewards or finds are not those of Fishworld-v0"
        )


def _same(one: _Steps, other: _Steps) -> bool:
    return all(map(np.array_equal, one, other))


def _play(settings: WorldSettings) -> _Steps:
    """Play seeded episodes, in which the first fish acts at random."""
    env = FishEnv(settings, 1)
    out = env.new_timestep()
    sizes = action_sizes(settings)
    rows = []
    for seed in range(_N_EPISODES):
        env.seed(_ONLY_INSTANCE, environment_streams(seed, 1))
        env.reset(_ONLY_INSTANCE)
        env.observe(_ONLY_INSTANCE, out)
        for action in np.random.default_rng(seed).integers(sizes, size=(_N_STEPS, len(sizes))):
            env.step(action, out, SKIP, True)
            observation = out.observations[0].copy()
            n_present = env.tracks().present.sum()
            rows.append((action[0], observation, out.rewards[0], out.terminated[0], n_present))
            if not env.active()[0, 0]:
                break
        _check_observing_changes_nothing(env, out)
    return _Steps(*map(np.array, zip(*rows, strict=True)))


def _check_observing_changes_nothing(env: FishEnv, last: Timestep) -> None:
    """Observing again must give the `last` observation, and leave the state as it is."""
    again = env.new_timestep()
    env.observe(_ONLY_INSTANCE, again)  # The driver's own bookkeeping settles at the first look.
    before = env.snapshot()
    env.observe(_ONLY_INSTANCE, again)
    if before != env.snapshot() or not np.array_equal(last.observations, again.observations):
        raise RuleError(
            "observe and notice must write only in the view, and draw no random numbers; "
            "keep noise in a field, and draw it in reset and step"
        )
