"""What helps agents that learn together to discover communication.

Left alone they babble: an entropy bonus keeps words random, so listeners learn to ignore them, and
then no word is worth saying. So speakers start nearly silent, and are encouraged to let their words
depend on what they see. Nothing here rewards the truth, or says what a word should mean.
"""

import math
from typing import Any

import torch
from torch import Tensor

from fishworld.grid.actions import action_sizes
from fishworld.grid.rules import rules_of
from fishworld.settings import Settings

SILENCE_LOGIT = 2.0
"""At first, silence is e to this power times as likely as all the words together."""
BELIEF_BITS = 6.0
"""Where words are claims about the food, a listener's map first believes one by this much."""
_UNAIDED_SHARE = 1 / 3
"""The last part of a run has no signalling loss, so that words which earn nothing can die out."""
_LEAST_SPEAKING_RATE = 0.1
"""While the signalling loss counts, it keeps this much speech for listeners to learn from."""
_TINY = 1e-12


def has_words(settings: Settings) -> bool:
    return rules_of(settings) is not None and len(action_sizes(settings)) > 1


def words_are_claims(settings: Settings) -> bool:
    """Whether the environment gives its words a meaning, so that they can be true or false."""
    rules = rules_of(settings)
    return rules is not None and rules.is_true is not None


def encouragement(remaining: float) -> float:
    """The share of the signalling loss that still counts, with `remaining` of the run to go."""
    return max(remaining - _UNAIDED_SHARE, 0) / (1 - _UNAIDED_SHARE)


def signalling_loss(log_probabilities: Tensor, weights: Tensor, are_claims: bool) -> Tensor:
    """A loss that is low where words depend on what their speaker has seen.

    `log_probabilities` is [word, step, agent], with silence last. `weights` is [step, agent], and
    sums to one.

    Where words mean nothing yet, it rewards the choice between them, and leaves it to the task
    when to speak. Of claims, it rewards only the choice to speak: variety would mean lies.
    """
    words = log_probabilities[:-1]
    silence = log_probabilities[-1]
    speaking = words.logsumexp(0)
    if are_claims or len(words) == 1:
        return -_information(torch.stack([speaking, silence]), weights)

    speaking_rate = (weights * speaking.exp()).sum()
    shortfall = (math.log(_LEAST_SPEAKING_RATE) - speaking_rate.clamp(min=_TINY).log()).relu()
    return shortfall - _information(words - speaking, weights)


def _information(log_probabilities: Tensor, weights: Tensor) -> Tensor:
    """The mutual information of a choice and the chooser's history (Eccles et al. 2019)."""
    probabilities = log_probabilities.exp()
    usage = (weights * probabilities).sum(dim=(1, 2))
    entropy_of_usage = -(usage * usage.clamp(min=_TINY).log()).sum()
    entropy_of_choices = -(weights * probabilities * log_probabilities).sum()
    return entropy_of_usage - entropy_of_choices


@torch.no_grad()
def fall_silent(head: Any, sizes: list[int]) -> None:
    """Make a network's last layer nearly always choose silence, and favour no word."""
    n_moves, n_words = sizes[:2]
    words = slice(n_moves, n_moves + n_words)
    head.weight[words] = 0
    head.bias[words] = 0
    head.bias[words.stop - 1] = SILENCE_LOGIT + torch.tensor(max(n_words - 1.0, 1.0)).log()
