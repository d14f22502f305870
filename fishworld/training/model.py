"""Everything that PPO trains: the network, the actions' noise, and any central critic."""

import torch
from torch import Tensor

from fishworld.training.central_critic import CentralCritic
from fishworld.training.distributions import Categorical, Gaussian
from fishworld.training.network import Network, Output

_STATISTICS_RATE = 0.03


class Model(torch.nn.Module):
    """The critic predicts returns in standard units, by their running mean and deviation."""

    return_mean: Tensor
    return_std: Tensor
    has_seen_returns: Tensor

    def __init__(
        self,
        network: Network,
        distribution: Categorical | Gaussian,
        central_critic: CentralCritic | None,
        precision: str,
    ) -> None:
        super().__init__()
        self.network = network
        self.distribution = distribution
        self.central_critic = central_critic
        self._in_bfloat16 = precision == "bfloat16"
        self.register_buffer("return_mean", torch.tensor(0.0))
        self.register_buffer("return_std", torch.tensor(1.0))
        self.register_buffer("has_seen_returns", torch.tensor(False))

    def forward(self, inputs: Tensor, memory: Tensor, state_inputs: Tensor) -> Output:
        if not self._in_bfloat16:
            return self._output(inputs, memory, state_inputs)
        with torch.autocast(inputs.device.type, torch.bfloat16):
            output = self._output(inputs, memory, state_inputs)
        return Output._make(tensor.float() for tensor in output)

    def _output(self, inputs: Tensor, memory: Tensor, state_inputs: Tensor) -> Output:
        output: Output = self.network(inputs, memory)
        if self.central_critic is None:
            return output
        from_state = self.central_critic(output.features, state_inputs)
        return output._replace(values=output.values + from_state)

    def follow_returns(self, mean: float, std: float) -> None:
        """Move the running statistics towards those of the latest rollout."""
        rate = _STATISTICS_RATE if self.has_seen_returns else 1.0
        self.return_mean += rate * (mean - self.return_mean)
        self.return_std += rate * (std + 1e-3 - self.return_std)
        self.has_seen_returns.fill_(True)
