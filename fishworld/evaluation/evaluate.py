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
from fishworld.evaluation.scenarios import Scenario
from fishworld.evaluation.seeds import policy_or_seeds, pooled, runs_of
from fishworld.grid.settings import GridSettings
from fishworld.policies.resolve import described
from fishworld.protocols import PolicyLike

FOCAL = "focal"


def evaluate(
    policy: PolicyLike,
    *,
    env: str | None = None,
    scenario: Scenario | str | None = None,
    episodes: int | None = None,
    seed: int = 0,
    deterministic: bool = False,
    groups: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> Result:
    """Play `episodes` to their end, with `policy` moving the focal fish, or as Alice or Bob.

    `policy` is anything that `fishworld.policy` takes. A run folder plays in the world of its
    training, changed by any `settings`, unless you give a `scenario` or another `env`. Every policy
    meets the same episodes for the same `seed`, and no number of `workers` changes the result. With
    `groups`, the other fish play to their end too, and the result's `groups` has each policy's
    score.

    A folder of seeds, or `Seeds`, gives the mean of its runs, with an error over seeds and worlds.
    """
    pool, groups = Workers(workers, ray), one_of("groups", groups, (False, True))
    policy = policy_or_seeds(policy)
    plans = {
        label: Plan.of(run, env, episodes, seed, deterministic, scenario, **settings)
        for label, run in runs_of(policy).items()
    }
    return pooled(
        policy, {label: result_of(plan, pool, progress, groups) for label, plan in plans.items()}
    )


def result_of(
    plan: Plan,
    pool: Workers,
    progress: bool = False,
    groups: bool = False,
    paired_with: Plan | None = None,
) -> Result:
    """If `plan` is a control for the plan `paired_with`, the two results can be subtracted."""
    columns = _columns_of_groups(plan) if groups else {FOCAL: slice(0, plan.n_agents)}
    n_scored = max(part.stop for part in columns.values())
    fits_in_memory(
        f"the results of {plan.episodes:,} episodes", plan.episodes * (18 * n_scored + 16)
    )
    chunks = plan.map(partial(play, everyone=len(columns) > 1), pool, "evaluating", progress)
    scores, cut_short = map(np.concatenate, zip(*chunks, strict=True))
    results = {
        name: Result(
            policy=plan.name if name == FOCAL else name,
            env=plan.settings.env,
            settings=described(plan.settings),
            seed=plan.seed,
            actions=plan.policy.sampling if name == FOCAL else None,
            metric=plan.settings.game.metric,
            scores=scores[:, part],
            truncated=float(cut_short[:, part].mean()),
            worlds=worlds_in(paired_with or plan),
            per_agent=isinstance(plan.settings, GridSettings) or part.stop - part.start > 1,
        )
        for name, part in columns.items()
    }
    return dataclasses.replace(results[FOCAL], groups=results if groups else {})


def _columns_of_groups(plan: Plan) -> dict[str, slice]:
    """Where each group stands among a world's agents. Policies that share a name are numbered."""
    settings, columns, start = plan.settings, {FOCAL: slice(0, plan.n_agents)}, plan.n_agents
    on_grid = isinstance(settings, GridSettings)
    for policy, count in (
        settings.mix if on_grid else settings.game.make_env(settings, 1).background
    ):
        name = policy if isinstance(policy, str) else policy.name
        if count:
            columns[f"{name} #{len(columns)}" if name in columns else name] = slice(
                start, start + count
            )
        start += count
    return columns


def worlds_in(plan: Plan) -> dict[str, Any]:
    """Policies and controls act in a world without making it another one."""
    settings = plan.settings
    if isinstance(settings, GridSettings):
        layout = {"size": settings.shape, "sensor_range": settings.sensor_range}
        layout["n_fish"] = settings.n_fish
    else:
        free = ["channel", *settings.policy_holders()]
        layout = {name: value for name, value in settings.as_keywords().items() if name not in free}
    game = {
        "the game": type(settings).__name__,
        "the metric": settings.game.metric.name,
    }
    return {**game, "seed": plan.seed, "episodes": plan.episodes, **layout}
