"""`fishworld.evaluate`: a policy's mean over a fixed list of episodes, with its error."""

from typing import Any

import numpy as np

from fishworld.checks import fits_in_memory
from fishworld.evaluation.execution import Workers
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.results import Result
from fishworld.evaluation.rollout import play
from fishworld.policies.resolve import described
from fishworld.protocols import PolicyLike


def evaluate(
    policy: PolicyLike,
    *,
    env: str | None = None,
    scenario: str | None = None,
    episodes: int | None = None,
    seed: int = 0,
    deterministic: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> Result:
    """Play `episodes` to their end, with `policy` moving the focal fish, or as Alice or Bob.

    `policy` is anything that `fishworld.policy` takes. A run folder is evaluated in the environment
    that it was trained in, changed by any `settings`, unless `env` is given. Every policy meets the
    same episodes for the same `seed`, and no number of `workers` changes the result.
    """
    pool = Workers(workers, ray)
    plan = Plan.of(policy, env, episodes, seed, deterministic, scenario, **settings)
    n_bytes = plan.episodes * (18 * plan.n_agents + 16)
    fits_in_memory(f"the results of {plan.episodes:,} episodes", n_bytes)
    chunks = plan.map(play, pool, "evaluating", progress)
    scores, cut_short = map(np.concatenate, zip(*chunks, strict=True))
    return Result(
        policy=plan.name,
        env=plan.settings.env,
        settings=described(plan.settings),
        seed=plan.seed,
        actions=plan.policy.sampling,
        metric=plan.settings.game.metric,
        scores=scores,
        truncated=float(cut_short.mean()),
    )
