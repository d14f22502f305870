"""The distribution over actions that a network's logits stand for."""

from typing import Any

import torch
from gymnasium import spaces
from torch import Tensor

from fishworld.baselines.learned.network import choices_in

FIRST_LOG_STD = -1.5
"""A continuous action's noise at the start. The usual 0 would spread it over its whole range."""


class Categorical(torch.nn.Module):
    """For a discrete action. Each of its parts, such as a move and a word, is chosen separately."""

    dtype = torch.int64

    def __init__(self, space: Any) -> None:
        super().__init__()
        self.sizes: list[int] = choices_in(space).tolist()
        self.width = len(self.sizes)

    def log_probabilities(self, logits: Tensor) -> list[Tensor]:
        """For each part, [choice, ...]. A softmax over few numbers is much faster on this axis."""
        by_choice = logits.movedim(-1, 0).contiguous()
        parts = by_choice.split_with_sizes(self.sizes) if self.width > 1 else [by_choice]
        return [part.log_softmax(0) for part in parts]

    def sample(self, logits: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """An action [..., part] for each row of logits, and its log-probability."""
        parts = self.log_probabilities(logits)
        choices = []
        for part in parts:
            uniform = torch.rand(part.shape[1:], generator=generator)
            choices.append((part[:-1].exp().cumsum(0) <= uniform).sum(0))
        actions = torch.stack(choices, dim=-1)
        return actions, _log_probability(parts, actions)

    def evaluate(self, logits: Tensor, actions: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The log-probability of each action, and the entropy of each of its parts."""
        parts = self.log_probabilities(logits)
        entropies = [-(part.exp() * part).sum(0) for part in parts]
        return _log_probability(parts, actions), entropies


def _log_probability(parts: list[Tensor], actions: Tensor) -> Tensor:
    first, *rest = (
        part.gather(0, choice[None]).squeeze(0)
        for part, choice in zip(parts, actions.unbind(-1), strict=True)
    )
    return sum(rest, first)


class Gaussian(torch.nn.Module):
    """For a continuous action. The logits are its means, and its noise is learned separately."""

    dtype = torch.float32

    def __init__(self, space: Any) -> None:
        super().__init__()
        self.width: int = space.low.size
        self.log_std = torch.nn.Parameter(torch.full((self.width,), FIRST_LOG_STD))

    def sample(self, logits: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        noise = torch.randn(logits.shape, generator=generator)
        actions = logits + self.log_std.exp().cpu() * noise
        return actions, self.evaluate(logits, actions)[0]

    def evaluate(self, logits: Tensor, actions: Tensor) -> tuple[Tensor, list[Tensor]]:
        std = self.log_std.exp().to(logits.device)
        normal: Any = torch.distributions.Normal(logits, std, validate_args=False)
        return normal.log_prob(actions).sum(-1), [normal.entropy().sum(-1)]


def distribution_for(space: Any) -> Categorical | Gaussian:
    return Gaussian(space) if isinstance(space, spaces.Box) else Categorical(space)
