"""What helps agents that learn together to discover communication.

Left alone they babble: an entropy bonus keeps words random, so listeners learn to ignore them, and
then no word is worth saying. So speakers start nearly silent, and are encouraged to let their words
depend on what they see. Nothing here rewards the truth, or says what a word should mean.
"""

from typing import Any

import torch
from torch import Tensor

from fishworld.training.model import Model

SILENCE_LOGIT = 4.0
"""At first, silence is e to this power times as likely as all the words together."""
BELIEF_BITS = 6.0
"""Where words are claims about the food, a listener's map first believes one by this much."""


def signalling_loss(model: Model, logits: Tensor, weights: Tensor) -> Tensor:
    """Minus the mutual information of a word and its speaker's history (Eccles et al. 2019).

    `weights` is [step, agent], and sums to one. A word is the second part of an action.
    """
    distribution: Any = model.distribution
    log_probabilities: Tensor = distribution.log_probabilities(logits)[1]
    probabilities = log_probabilities.exp()
    usage = (weights * probabilities).sum(dim=(1, 2))
    entropy_of_usage = -(usage * usage.clamp(min=1e-12).log()).sum()
    entropy_of_choices = -(weights * probabilities * log_probabilities).sum()
    return entropy_of_choices - entropy_of_usage


@torch.no_grad()
def fall_silent(head: Any, sizes: list[int]) -> None:
    """Make a network's last layer nearly always choose silence, and favour no word."""
    n_moves, n_words = sizes[:2]
    words = slice(n_moves, n_moves + n_words)
    head.weight[words] = 0
    head.bias[words] = 0
    head.bias[words.stop - 1] = SILENCE_LOGIT + torch.tensor(max(n_words - 1.0, 1.0)).log()
