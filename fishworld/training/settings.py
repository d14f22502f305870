"""The settings of a training run."""

import dataclasses
from typing import Any

from fishworld.errors import BadTypeError
from fishworld.settings import Settings, setting
from fishworld.training.spread import checked_spread

ALGORITHMS = ("ppo", "stock-ppo", "a2c", "dqn", "recurrent-ppo")
PRECISIONS = ("float32", "bfloat16")
_MOST_STEPS = 10**12


@dataclasses.dataclass(frozen=True)
class TrainingSettings(Settings):
    """How to learn. A setting that is None takes its value from the game's recipe."""

    algorithm: str = setting("ppo", "how to learn", choices=ALGORITHMS)
    inputs: str = setting(
        None,
        "what a fish is shown: map, map+raw, tracker, tracker+raw, belief, unseen or raw",
        parse=str,
    )
    vary: Any = setting(None, "learn in a spread of worlds: some settings, with values for each")
    n_worlds: int = setting(None, "with vary, how many of its worlds are played at once", (1, 256))
    joint: bool = setting(False, "in a game of two roles, both learn together")
    seed: int = setting(0, "seed of the network and of the training episodes", (0, 2**32 - 1))
    steps: int | None = setting(None, "how many agent steps to learn from", (1, _MOST_STEPS))
    minutes: float | None = setting(
        None, "how long to train; with steps, whichever ends first", (0.001, 1e6)
    )
    n_envs: int = setting(None, "how many agents act at once", (2, 2**16))
    minibatch: int = setting(None, "samples in each gradient step", (2, 2**22))
    epochs: int = setting(None, "how often PPO goes through each batch of experience", (1, 1000))
    hidden: int = setting(None, "units in each of the network's two hidden layers", (1, 4096))
    learning_rate: float = setting(None, "at the start; it falls evenly to zero", (1e-9, 1.0))
    gamma: float = setting(None, "the discount", (0.0, 1.0))
    gae_lambda: float = setting(None, "how far advantages look ahead", (0.0, 1.0))
    entropy: float = setting(None, "weight of the entropy bonus; it falls to zero", (0.0, 10.0))
    turn_cost: float = setting(None, "in training only, what a fish's turn costs", (0.0, 10.0))
    muon_rate: float = setting(
        0.0, "if above 0, the fast PPO's hidden layers learn by Muon, at this rate", (0.0, 1.0)
    )
    map_rate: float = setting(None, "the learned map's learning rate at the start", (0.0, 10.0))
    informing: float = setting(
        0.0, "in self-play, the pay for each bit that a fish's neighbours learn", (0.0, 1000.0)
    )
    luck_correction: float = setting(
        None, "how much of a find's luck the map takes out of the advantages", (0.0, 1.0)
    )
    precision: str = setting(
        None, "of the fast PPO's sums; by default the quicker", choices=PRECISIONS, parse=str
    )
    device: str = setting("cpu", "torch's device, such as cpu or cuda")
    threads: int = setting(1, "torch's threads; a run repeats only with as many", (1, 1024))
    checkpoint_steps: int = setting(None, "agent steps between checkpoints", (1, _MOST_STEPS))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.vary is not None:
            self.keep("vary", checked_spread(self.vary))
        if not isinstance(self.device, str):
            raise BadTypeError(f"device must be a name such as 'cuda', not {self.device!r}")
