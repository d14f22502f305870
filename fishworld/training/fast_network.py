"""The fast PPO's network and its update, in as few calls into torch as they can take.

The layers are so small that torch would spend longer between their products than in them.
"""

from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor
from torch.optim.adam import adam

_MOMENTS = "exp_avg", "exp_avg_sq"


class Trunk(BaseFeaturesExtractor):
    def __init__(self, space: "spaces.Box[Any]", hidden: int) -> None:
        super().__init__(space, hidden)
        self.first = torch.nn.Linear(space.shape[0], hidden)
        self.second = torch.nn.Linear(hidden, hidden)
        for layer in (self.first, self.second):
            layer.register_buffer("momentum", torch.zeros_like(layer.weight))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.second(self.first(inputs).relu()).relu()  # type: ignore[no-any-return]


@torch.no_grad()
def muon_step(layer: Any, rate: float) -> None:
    """Step along the momentum, with its singular values brought near 1.

    This is `torch.optim.Muon`, which insists on bfloat16 even where that is very slow.
    """
    gradient = layer.weight.grad
    step = gradient.lerp(layer.momentum.lerp_(gradient, 0.1), 0.9)
    step /= step.norm().clamp(min=1e-7)
    for _ in range(5):
        gram = step @ step.T
        step = step.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), step, beta=3.4445)
    layer.weight.sub_(step, alpha=rate)


def _joined(tensors: list[Tensor]) -> Tensor:
    """One vector that holds these tensors, each of which becomes a view of it."""
    whole = torch.cat([tensor.detach().ravel() for tensor in tensors])
    parts = whole.split_with_sizes([tensor.numel() for tensor in tensors])
    for tensor, part in zip(tensors, parts, strict=True):
        tensor.data = part.view_as(tensor)
    return whole


class FastNetwork:
    """The policy's parameters, their gradients and Adam's moments, each as one vector.

    The policy and its optimiser keep views of them, so make it after their state is loaded.
    """

    def __init__(self, policy: Any, precision: torch.dtype, muon: bool) -> None:
        layers = list(policy.features_extractor.children())
        heads = policy.action_net, policy.value_net
        self._by_muon, self._settings = layers * muon, policy.optimizer.param_groups[0]
        # Both heads multiply as one layer. The weights that Muon may take come first.
        groups = [[layer.weight] for layer in layers] + [[head.weight for head in heads]]
        groups += [[layer.bias] for layer in layers] + [[head.bias for head in heads]]
        parameters = [parameter for group in groups for parameter in group]
        self._values = _joined(parameters)
        for parameter in parameters:
            parameter.grad = torch.zeros_like(parameter)
        self._gradient = _joined([parameter.grad for parameter in parameters])

        self._rounded = self._values.to(precision)
        parts = self._rounded.split_with_sizes([sum(map(torch.numel, each)) for each in groups])
        self._leaves = [
            part.view(-1, *group[0].shape[1:]).detach().requires_grad_()
            for part, group in zip(parts, groups, strict=True)
        ]
        self._adam = self._shared_with(policy.optimizer, parameters[len(self._by_muon) :])

    def _shared_with(self, optimizer: Any, parameters: list[Tensor]) -> dict[str, Any]:
        """What `adam` takes, for these last parameters."""
        states = [optimizer.state[parameter] for parameter in parameters]
        step = states[0].get("step", torch.zeros((), device=self._values.device))
        for state, parameter in zip(states, parameters, strict=True):
            state |= {name: state.get(name, torch.zeros_like(parameter)) for name in _MOMENTS}
            state["step"] = step
        means, squares = (_joined([state[name] for state in states]) for name in _MOMENTS)
        last = slice(-len(means), None)
        return {
            "params": [self._values[last]],
            "grads": [self._gradient[last]],
            "exp_avgs": [means],
            "exp_avg_sqs": [squares],
            "max_exp_avg_sqs": [],
            "state_steps": [step],
        }

    def round_weights(self) -> None:
        """Call this whenever they have changed."""
        self._rounded.copy_(self._values)

    def outputs(self, inputs: Tensor) -> Tensor:
        """[logit or value, row]. Few outputs multiply much faster this way round."""
        n_layers = len(self._leaves) // 2
        *layers, (head, bias) = zip(self._leaves[:n_layers], self._leaves[n_layers:], strict=True)
        for layer in layers:
            inputs = torch.nn.functional.linear(inputs, *layer).relu_()
        return torch.addmm(bias[:, None], head, inputs.T).float().cpu()

    def learn(self, outputs: Tensor, gradient: Tensor, muon_rate: float) -> None:
        """One step down the loss that has this gradient with respect to `outputs`."""
        gradients = torch.autograd.grad(outputs, self._leaves, gradient)
        torch.cat([each.ravel() for each in gradients], out=self._gradient)
        for layer in self._by_muon:
            muon_step(layer, muon_rate)
        rates = {name: self._settings[name] for name in ("lr", "eps", "weight_decay")}
        rates["beta1"], rates["beta2"] = self._settings["betas"]
        adam(**self._adam, **rates, fused=True, amsgrad=False, maximize=False)
        self.round_weights()
