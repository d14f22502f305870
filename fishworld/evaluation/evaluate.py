"""`fishworld.evaluate`: a policy's mean over a fixed list of episodes, with its error."""

import dataclasses
from functools import partial
from typing import Any

import numpy as np

from fishworld.checks import fits_in_memory, one_of
from fishworld.evaluation.execution import Workers
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.results import Result
from fishworld.evaluation.rollout import play
from fishworld.evaluation.seeds import policy_or_seeds, pooled, runs_of
from fishworld.grid.settings import GridSettings
from fishworld.policies.resolve import described
from fishworld.protocols import PolicyLike
from fishworld.scenario import Scenario

FOCAL = "focal"
"""The name of the group of agents that the evaluated policy moves."""

_BYTES_PER_SCORE = 18
"""A score and its truncation flag, held twice while the chunks are joined."""
_BYTES_PER_EPISODE = 16


def evaluate(
    policy: PolicyLike,
    *,
    env: str | None = None,
    scenario: Scenario | str | None = None,
    episodes: int | None = None,
    seed: int = 0,
    deterministic: bool = False,
    network: type[Any] | str | None = None,
    groups: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> Result:
    """Play `episodes` to their end with `policy` moving the focal agents, and return its mean.

    `policy` is anything that `fishworld.policy` takes. A run folder plays in the environment that
    it was trained in, changed by any `settings`, unless you give a `scenario` or another `env`.
    If it was trained with a network of your own, give that class again as `network`. A folder of
    seeds, or `Seeds`, gives the mean of its runs, with an error over both seeds and episodes.

    Every policy plays the same episodes for the same `seed`, and the number of `workers` does not
    change the result. With `groups`, the other agents play to their end too, and the result's
    `groups` has the score of each policy among them.
    """
    pool = Workers(workers, ray)
    groups = one_of("groups", groups, (False, True))
    policy = policy_or_seeds(policy)
    # Every run is checked before any is played.
    plans = {
        label: Plan.of(
            run, env, episodes, seed, deterministic, scenario, network=network, **settings
        )
        for label, run in runs_of(policy).items()
    }
    results = {label: result_of(plan, pool, progress, groups) for label, plan in plans.items()}
    return pooled(policy, results)


def result_of(
    plan: Plan,
    pool: Workers,
    progress: bool = False,
    groups: bool = False,
    paired_with: Plan | None = None,
) -> Result:
    """Play a plan, and return its result.

    If `plan` is a control for the plan `paired_with`, their two results can be subtracted.
    """
    columns = _columns_of_groups(plan) if groups else {FOCAL: slice(0, plan.n_agents)}
    n_scored = max(agents.stop for agents in columns.values())
    n_bytes = plan.episodes * (_BYTES_PER_SCORE * n_scored + _BYTES_PER_EPISODE)
    fits_in_memory(f"the results of {plan.episodes:,} episodes", n_bytes)

    play_chunk = partial(play, everyone=len(columns) > 1)
    chunks = list(plan.map(play_chunk, pool, "evaluating", progress))
    scores = np.concatenate([chunk.values for chunk in chunks])
    cut_short = np.concatenate([chunk.cut_short for chunk in chunks])

    results = {}
    for name, agents in columns.items():
        has_several_agents = agents.stop - agents.start > 1
        results[name] = Result(
            policy=plan.name if name == FOCAL else name,
            env=plan.settings.env,
            settings=described(plan.settings),
            seed=plan.seed,
            actions=plan.policy.sampling if name == FOCAL else None,
            metric=plan.settings.game.metric,
            scores=scores[:, agents],
            truncated=float(cut_short[:, agents].mean()),
            worlds=worlds_in(paired_with or plan),
            per_agent=isinstance(plan.settings, GridSettings) or has_several_agents,
        )
    return dataclasses.replace(results[FOCAL], groups=results if groups else {})


def _columns_of_groups(plan: Plan) -> dict[str, slice]:
    """Which of an episode's agents belong to each group. Groups that share a name are numbered."""
    settings = plan.settings
    if isinstance(settings, GridSettings):
        co_players = settings.mix
    else:
        co_players = settings.game.make_env(settings, 1).background

    columns = {FOCAL: slice(0, plan.n_agents)}
    start = plan.n_agents
    for policy, count in co_players:
        if count == 0:
            continue
        name = policy if isinstance(policy, str) else policy.name
        if name in columns:
            name = f"{name} #{len(columns)}"
        columns[name] = slice(start, start + count)
        start += count
    return columns


def worlds_in(plan: Plan) -> dict[str, Any]:
    """What decides a plan's episodes. Two results can be paired only if they share all of it.

    Policies and controls are left out, since they act in an episode without making it another.
    """
    settings = plan.settings
    if isinstance(settings, GridSettings):
        deciding = {
            "size": settings.shape,
            "sensor_range": settings.sensor_range,
            "n_fish": settings.n_fish,
        }
    else:
        free = ["channel", *settings.policy_holders()]
        keywords = settings.as_keywords()
        deciding = {name: value for name, value in keywords.items() if name not in free}
    return {
        "the game": type(settings).__name__,
        "the metric": settings.game.metric.name,
        "seed": plan.seed,
        "episodes": plan.episodes,
        **deciding,
    }
