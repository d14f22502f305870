"""The layers that our networks are made of. A network of your own may use them too."""

import math

import torch
from torch import Tensor
from torch.nn import functional

_IMAGES = 16
"""Torch gives a convolution to oneDNN only if its batch holds this many images."""
_LEAST_PRODUCTS = 2**23
"""A smaller matrix product gains nothing from oneDNN."""


class Linear(torch.nn.Module):
    """A fully connected layer, like torch's, whose first weights come from `generator`.

    The weights begin with a standard deviation of `gain / sqrt(n_inputs)`, and the biases at zero.
    """

    def __init__(
        self, n_inputs: int, n_outputs: int, generator: torch.Generator, gain: float = 1.0
    ) -> None:
        super().__init__()
        weight = torch.randn(n_outputs, n_inputs, generator=generator)
        self.weight = torch.nn.Parameter(weight * gain / math.sqrt(n_inputs))
        self.bias = torch.nn.Parameter(torch.zeros(n_outputs))

    def forward(self, inputs: Tensor) -> Tensor:
        n_outputs, n_inputs = self.weight.shape
        is_large = inputs.numel() * n_outputs >= _LEAST_PRODUCTS
        if not (is_large and inputs.is_cpu and inputs.numel() % (_IMAGES * n_inputs) == 0):
            return functional.linear(inputs, self.weight, self.bias)
        # The same product as a 1 x 1 convolution, which is twice as fast on AMD's processors.
        images = inputs.reshape(_IMAGES, -1, 1, n_inputs).permute(0, 3, 1, 2)
        outputs = functional.conv2d(images, self.weight[:, :, None, None], self.bias)
        return outputs.permute(0, 2, 3, 1).reshape(*inputs.shape[:-1], n_outputs)


class MinGRU(torch.nn.Module):
    """A GRU whose gate and candidate depend on the input alone (Feng et al. 2024).

    So one matrix product serves a whole sequence, and only a cheap blend runs step by step.
    """

    def __init__(self, width: int, generator: torch.Generator) -> None:
        super().__init__()
        self.linear = Linear(width, 2 * width, generator, gain=0.6)
        with torch.no_grad():  # Some units begin with a long memory, and some with a short one.
            self.linear.bias[:width] = torch.linspace(-3, 1, width)

    def forward(self, inputs: Tensor, memory: Tensor) -> Tensor:
        """The memory after each step of `inputs`, which is [step, agent, width]."""
        memories = []
        for step in self.linear(inputs):
            gate, candidate = step.chunk(2, dim=-1)
            memory = torch.lerp(memory.to(step.dtype), candidate, gate.sigmoid())
            memories.append(memory)
        return torch.stack(memories)
