"""The settings of a training run."""

import dataclasses
from typing import Any

from fishworld.checks import one_of, real_number, whole_number
from fishworld.errors import BadTypeError
from fishworld.settings import setting

ALGORITHMS = ("ppo", "a2c", "dqn", "recurrent-ppo")
INPUTS = ("raw", "unseen", "belief")


@dataclasses.dataclass(frozen=True)
class TrainingSettings:
    """How to learn. A setting that is None takes its value from the algorithm's recipe."""

    algorithm: str = setting("ppo", f"one of {', '.join(ALGORITHMS)}")
    inputs: str = setting(
        "belief", "a fish's network sees the raw observation, or also the unseen or belief map"
    )
    joint: bool = setting(False, "in a signalling game, Alice and Bob learn together")
    seed: int = setting(0, "seed of the network and of the training episodes")
    steps: int | None = setting(None, "how many agent steps to learn from")
    minutes: float | None = setting(None, "how long to train; with steps, whichever ends first")
    n_envs: int | None = setting(None, "how many agents act at once")
    minibatch: int | None = setting(None, "samples in each gradient step")
    epochs: int | None = setting(None, "how often PPO goes through each batch of experience")
    hidden: int | None = setting(None, "units in each of the network's two hidden layers")
    learning_rate: float | None = setting(None, "at the start; it falls evenly to zero")
    gamma: float | None = setting(None, "the discount")
    gae_lambda: float | None = setting(None, "how far advantages look ahead")
    entropy: float | None = setting(None, "weight of the entropy bonus; it falls evenly to zero")
    turn_cost: float = setting(0.0, "in training only, a fish's turn costs this many extra moves")
    device: str = setting("cpu", "torch's device, such as cpu or cuda")
    threads: int = setting(1, "torch's threads; a run repeats exactly only with the same number")
    checkpoint_steps: int | None = setting(None, "agent steps between checkpoints")

    def __post_init__(self) -> None:
        one_of("algorithm", self.algorithm, ALGORITHMS)
        one_of("inputs", self.inputs, INPUTS)
        one_of("joint", self.joint, (False, True))
        if not isinstance(self.device, str):
            raise BadTypeError(
                f"device must be a name such as 'cpu' or 'cuda', not {self.device!r}"
            )
        limits: dict[str, Any] = {
            "seed": (whole_number, 0, 2**32 - 1),
            "steps": (whole_number, 1, 10**12),
            "minutes": (real_number, 0.001, 10**6),
            "n_envs": (whole_number, 2, 2**16),
            "minibatch": (whole_number, 2, 2**22),
            "epochs": (whole_number, 1, 1000),
            "hidden": (whole_number, 1, 4096),
            "learning_rate": (real_number, 1e-9, 1),
            "gamma": (real_number, 0, 1),
            "gae_lambda": (real_number, 0, 1),
            "entropy": (real_number, 0, 10),
            "turn_cost": (real_number, 0, 10),
            "threads": (whole_number, 1, 1024),
            "checkpoint_steps": (whole_number, 1, 10**12),
        }
        for name, (check, low, high) in limits.items():
            value = getattr(self, name)
            if value is not None or getattr(TrainingSettings, name) is not None:
                object.__setattr__(self, name, check(name, value, low, high))
