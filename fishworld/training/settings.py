"""The settings of a training run."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from fishworld.checks import whole_number
from fishworld.errors import BadTypeError
from fishworld.settings import Settings, policy_or_folder, read_number, setting
from fishworld.training.spread import checked_spread

ALGORITHMS = ("ppo", "stock-ppo", "a2c", "dqn", "recurrent-ppo")
PRECISIONS = ("float32", "bfloat16")
MAX_TEAMS = 20
_MOST_STEPS = 10**12


def _read_teams(text: str) -> list[Any]:
    return [read_number(size) for size in text.replace(",", " ").split()]


@dataclasses.dataclass(frozen=True)
class TrainingSettings(Settings):
    """How to learn. A setting that is None takes its value from the game's recipe."""

    algorithm: str = setting("ppo", "how to learn", choices=ALGORITHMS)
    inputs: str = setting(
        None,
        "what a fish is shown: one of its game's, such as map, tracker, belief or raw",
        parse=str,
    )
    vary: Any = setting(None, "learn in a spread of worlds: some settings, with values for each")
    n_worlds: int | None = setting(
        None, "with vary, how many of its worlds are played at once", (1, 256)
    )
    joint: bool = setting(False, "in a game of two roles, both learn together")
    teams: tuple[int, ...] | None = setting(
        None, "the sizes of teams that each learn a policy of their own", parse=_read_teams
    )
    init: str | None = setting(
        None, "start from the weights of this run folder or learned baseline", parse=str
    )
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
        0.0,
        "in self-play, the pay for each bit that a fish's neighbours learn; below 0, it hides",
        (-1000.0, 1000.0),
    )
    luck_correction: float = setting(
        None, "how much of a find's luck the map takes out of the advantages", (0.0, 1.0)
    )
    precision: str = setting(
        None, "of the fast PPO's sums; float32 by default", choices=PRECISIONS, parse=str
    )
    device: str = setting("cpu", "torch's device, such as cpu or cuda")
    threads: int = setting(1, "torch's threads; a run repeats only with as many", (1, 1024))
    checkpoint_steps: int = setting(None, "agent steps between checkpoints", (1, _MOST_STEPS))
    keep_checkpoints: bool = setting(False, "keep each checkpoint's policy, as a run folder")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.vary is not None:
            self.keep("vary", checked_spread(self.vary))
        if not isinstance(self.device, str):
            raise BadTypeError(f"device must be a name such as 'cuda', not {self.device!r}")
        self.keep("init", policy_or_folder(self.init))
        if not isinstance(self.init, str | None):
            raise BadTypeError(f"init must be a run folder or a name, not {self.init!r:.80}")
        if self.teams is not None:
            self.keep("teams", _checked_teams(self.teams))


def _checked_teams(teams: Any) -> tuple[int, ...]:
    if isinstance(teams, str) or not isinstance(teams, Sequence | np.ndarray):
        raise BadTypeError(f"teams must be a list of sizes, such as [5, 5], not {teams!r:.80}")
    whole_number("the number of teams", len(teams), 2, MAX_TEAMS)
    return tuple(whole_number("each size in teams", size, 1, 10**6) for size in teams)
