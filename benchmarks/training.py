"""Frames a second of the default recipe, against stock PPO's. Run `python -m benchmarks.training`.

Each learns from whole batches, without validation. Times are the CPU's, on one thread.
"""

import statistics
import time

import torch

from fishworld.cli.output import print_table
from fishworld.registry import DEFAULT_ID, settings_for
from fishworld.training.fast_ppo import quicker_precision
from fishworld.training.job import Job
from fishworld.training.learner import Learner
from fishworld.training.settings import TrainingSettings

_ROUNDS = 7
_SECONDS = 1.0
_WARMING_STEPS = 300_000
"""Untrained fish wander for long, which makes their episodes unlike those of a whole run."""


def _rate(learner: Learner, least_steps: int = 1) -> float:
    start, steps = time.process_time(), 0
    while (seconds := time.process_time() - start) < _SECONDS or steps < least_steps:
        steps += learner.learn_batch(0.0)[0]
    return steps / seconds


def main() -> None:
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)  # As `train` does.
    trainers = {"stock PPO": TrainingSettings("stock-ppo")}
    trainers["default, float32"] = TrainingSettings(precision="float32")
    if quicker_precision("cpu") == "bfloat16":
        trainers["default, bfloat16"] = TrainingSettings(precision="bfloat16")
    learners = [
        Job.of(settings_for(DEFAULT_ID), training).learners(0)["fish"]
        for training in trainers.values()
    ]
    for learner in learners:
        _rate(learner, _WARMING_STEPS)
    rounds = [[_rate(learner) for learner in learners] for _ in range(_ROUNDS)]
    medians = [statistics.median(rates) for rates in zip(*rounds, strict=True)]
    rows = [
        (name, f"{rate:,.0f}", f"{rate / medians[0]:.2f}")
        for name, rate in zip(trainers, medians, strict=True)
    ]
    print_table(f"Medians of {_ROUNDS} rounds in turn", ["trainer", "frames/s", "x stock"], rows)
    if len(trainers) < 3:
        print("bfloat16 is slower than float32 on this processor, so it is left out.")


if __name__ == "__main__":
    main()
