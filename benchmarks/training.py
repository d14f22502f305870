"""Training, in this Fishworld or an earlier one: single batches, and the whole default run."""

import math
import tempfile
import time
from typing import Any

import fishworld
from benchmarks.timing import Burst, scaled
from fishworld.registry import DEFAULT_ID, settings_for
from fishworld.training.settings import TrainingSettings

try:
    from fishworld.training.assignment import job_for
except ImportError:  # Release 0.2, as `--released`.
    from fishworld.training.job import Job

    job_for = Job.of

_WARMING_STEPS = 300_000
"""Untrained fish search for long, which makes their episodes unlike those of a whole run."""
_EPISODES = 50_000


def batches(env_id: str = DEFAULT_ID, others: str | None = None, **training: Any) -> Burst:
    """Learns from one batch, without validation. Counts frames."""
    import torch

    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)  # As `train` does.
    settings = settings_for(env_id, **({"others": others} if others else {}))
    learner = job_for(settings, TrainingSettings(**training)).learners(0)["fish"]

    def run() -> int:
        return learner.learn_batch(progress=0.0)[0]

    n_frames = 0 if env_id == DEFAULT_ID else math.inf
    while n_frames < scaled(_WARMING_STEPS):
        n_frames += run()
    return Burst(run)


def default_run(seed: int) -> tuple[float, float, float]:
    """Its CPU seconds, with validation, and the mean and error of its search time."""
    is_rehearsal = scaled(_EPISODES) < _EPISODES
    with tempfile.TemporaryDirectory() as folder:
        fishworld.train(f"{folder}/compiling", steps=1)
        start = time.process_time()
        [run] = fishworld.train(f"{folder}/run", seed=seed, **{"steps": 1} if is_rehearsal else {})
        seconds = time.process_time() - start
        result = fishworld.evaluate(run, episodes=scaled(_EPISODES), workers=1)
    return seconds, result.mean, result.stderr
