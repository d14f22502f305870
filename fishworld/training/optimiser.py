"""The optimiser: Adam, with Muon for the hidden layers if the run asks for it."""

from collections.abc import Mapping

import torch
from torch import Tensor

_MOMENTUM = 0.9
_LEAST_SIDE_FOR_MUON = 32
"""Narrower matrices, such as a network's heads, learn better by Adam."""


class Optimiser:
    """Updates named parameters, and gives its state as tensors that are named after them."""

    def __init__(self, parameters: Mapping[str, Tensor], muon: bool) -> None:
        self._by_muon = {
            name: parameter
            for name, parameter in parameters.items()
            if muon and parameter.ndim == 2 and min(parameter.shape) >= _LEAST_SIDE_FOR_MUON
        }
        self._by_adam = {
            name: parameter for name, parameter in parameters.items() if name not in self._by_muon
        }
        self._momenta = {name: torch.zeros_like(each) for name, each in self._by_muon.items()}
        self._adam = torch.optim.Adam(
            self._by_adam.values(), betas=(0.9, 0.99), eps=1e-6, fused=True
        )

    def step(self, learning_rate: float, muon_rate: float) -> None:
        self._adam.param_groups[0]["lr"] = learning_rate
        self._adam.step()
        for name, weight in self._by_muon.items():
            muon_step(weight, self._momenta[name], muon_rate)

    def state(self) -> dict[str, Tensor]:
        state = {f"{name}/momentum": momentum for name, momentum in self._momenta.items()}
        for name, parameter in self._by_adam.items():
            for kind, tensor in self._adam.state.get(parameter, {}).items():
                state[f"{name}/{kind}"] = tensor
        return state

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        for path, tensor in state.items():
            name, kind = path.split("/")
            if kind == "momentum" and name in self._momenta:
                self._momenta[name].copy_(tensor)
            elif kind != "momentum" and name in self._by_adam:
                parameter = self._by_adam[name]
                self._adam.state[parameter][kind] = tensor.to(parameter.device)


@torch.no_grad()
def muon_step(weight: Tensor, momentum: Tensor, rate: float) -> None:
    """Step along the momentum, with its singular values brought near 1 (Jordan et al. 2024).

    This is `torch.optim.Muon`, which insists on bfloat16 even where that is very slow.
    """
    if weight.grad is None:
        return
    momentum.lerp_(weight.grad, 1 - _MOMENTUM)
    step = weight.grad.lerp(momentum, _MOMENTUM)  # Nesterov's look ahead.
    step /= step.norm().clamp(min=1e-7)
    is_tall = step.shape[0] > step.shape[1]
    step = step.T if is_tall else step
    for _ in range(5):  # Newton-Schulz iterations.
        gram = step @ step.T
        polynomial = gram.addmm(gram, gram, beta=-4.775, alpha=2.0315)
        step = step.addmm(polynomial, step, beta=3.4445)
    weight.sub_(step.T if is_tall else step, alpha=rate)
