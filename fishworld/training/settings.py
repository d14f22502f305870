"""The settings of a training run."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from fishworld.checks import whole_number
from fishworld.errors import BadTypeError
from fishworld.settings import Settings, policy_or_folder, read_number, setting
from fishworld.training.task_distribution import checked_grids

OUR_ALGORITHMS = ("ppo", "ippo", "mappo")
"""These share one PPO loop. The rest are Stable-Baselines3's."""
ALGORITHMS = (*OUR_ALGORITHMS, "stock-ppo", "a2c", "dqn", "recurrent-ppo")
PRECISIONS = ("float32", "bfloat16")
MAX_TEAMS = 20
_MOST_STEPS = 10**12


def _read_teams(text: str) -> list[Any]:
    return [read_number(size) for size in text.replace(",", " ").split()]


@dataclasses.dataclass(frozen=True)
class TrainingSettings(Settings):
    """How to learn. A setting that is None takes its default from `recipes.py`."""

    algorithm: str = setting("ppo", "how to learn", choices=ALGORITHMS)
    inputs: str = setting(
        None,
        "what the network is shown: observation, or for a fish map, tracker, belief and others",
        parse=str,
    )
    network: str | None = setting(
        None, "your own subclass of fishworld.training.Network, as module:Class", parse=str
    )
    memory: bool = setting(None, "whether our network is recurrent", choices=(False, True))
    hidden: int = setting(None, "units in each of the network's hidden layers", (1, 4096))

    vary: Any = setting(None, "learn in a task distribution: some settings, with values for each")
    n_worlds: int | None = setting(
        None, "with vary, how many of its combinations are played at once", (1, 256)
    )
    joint: bool = setting(False, "in a game of two roles, both learn together")
    teams: tuple[int, ...] | None = setting(
        None, "the sizes of teams that each learn a policy of their own", parse=_read_teams
    )
    init: str | None = setting(
        None, "start from the weights of this run folder or learned baseline", parse=str
    )
    counts_as: int | None = setting(
        None, "set by exploitability: the policy that trackers take the learner for", (0, 2**53)
    )

    seed: int = setting(0, "seed of the network and of the training episodes", (0, 2**32 - 1))
    steps: int | None = setting(None, "how many agent steps to learn from", (1, _MOST_STEPS))
    minutes: float | None = setting(
        None, "how long to train; with steps, whichever ends first", (0.001, 1e6)
    )

    n_envs: int = setting(None, "how many agents act at once", (2, 2**16))
    rollout_steps: int = setting(None, "steps that each agent takes between updates", (1, 4096))
    sequence_length: int = setting(
        None, "steps through which gradients flow back in a network's memory", (1, 4096)
    )
    minibatch: int = setting(None, "agent steps in each gradient step", (2, 2**22))
    epochs: int = setting(None, "how often PPO goes through each rollout", (1, 1000))
    learning_rate: float = setting(None, "Adam's, at the start; it falls to zero", (1e-9, 1.0))
    muon_rate: float = setting(
        None, "if above 0, the hidden layers learn by Muon, at this rate at the start", (0.0, 1.0)
    )
    gamma: float = setting(None, "the discount", (0.0, 1.0))
    gae_lambda: float = setting(None, "how far advantages look ahead", (0.0, 1.0))
    clip_range: float = setting(None, "how far PPO lets a probability ratio leave 1", (0.0, 10.0))
    value_weight: float = setting(None, "weight of the critic's squared error", (0.0, 1000.0))
    normalise_values: bool = setting(
        None, "the critic predicts returns in standard units", choices=(False, True)
    )
    entropy: float = setting(None, "weight of the entropy bonus; it falls to zero", (0.0, 10.0))
    max_grad_norm: float = setting(
        None, "gradients are clipped to this norm, or not at all if it is 0", (0.0, 1e6)
    )

    signalling: float = setting(
        None,
        "in self-play with words, the weight of a bonus for words that depend on what the speaker "
        "sees; it is zero for the last third of the run. With 0, words are learned as moves are",
        (0.0, 10.0),
    )
    warm_up: float = setting(
        None, "the first share of the run, in easier settings such as mouths=1", (0.0, 0.99)
    )
    turn_cost: float = setting(None, "in training only, what a fish's turn costs", (0.0, 10.0))
    map_rate: float = setting(None, "the learned map's learning rate at the start", (0.0, 10.0))
    informing: float = setting(
        0.0,
        "in self-play, the reward for each bit that a fish's neighbours learn; below 0, it hides",
        (-1000.0, 1000.0),
    )
    luck_correction: float = setting(
        None, "how much of a find's luck the map takes out of the advantages", (0.0, 1.0)
    )

    precision: str = setting(
        None, "of the network's arithmetic; float32 by default", choices=PRECISIONS, parse=str
    )
    device: str = setting("cpu", "torch's device, such as cpu or cuda")
    threads: int = setting(1, "torch's threads; a run repeats only with as many", (1, 1024))
    checkpoint_steps: int = setting(None, "agent steps between checkpoints", (1, _MOST_STEPS))
    validation_episodes: int = setting(None, "the sample of each point of the curve", (2, 10**6))
    keep_checkpoints: bool = setting(False, "keep each checkpoint's policy, as a run folder")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.vary is not None:
            self.keep("vary", checked_grids(self.vary))
        if not isinstance(self.device, str):
            raise BadTypeError(f"device must be a name such as 'cuda', not {self.device!r}")
        self.keep("init", policy_or_folder(self.init))
        if not isinstance(self.init, str | None):
            raise BadTypeError(f"init must be a run folder or a name, not {self.init!r:.80}")
        if self.teams is not None:
            self.keep("teams", _checked_teams(self.teams))

    @property
    def is_ours(self) -> bool:
        """Whether our own PPO loop trains it."""
        return self.algorithm in OUR_ALGORITHMS


def _checked_teams(teams: Any) -> tuple[int, ...]:
    if isinstance(teams, str) or not isinstance(teams, Sequence | np.ndarray):
        raise BadTypeError(f"teams must be a list of sizes, such as [5, 5], not {teams!r:.80}")
    whole_number("the number of teams", len(teams), 2, MAX_TEAMS)
    return tuple(whole_number("each size in teams", size, 1, 10**6) for size in teams)
