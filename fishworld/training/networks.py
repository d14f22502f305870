"""Our two networks, written to the same contract as a user's.

`baselines.learned.network` runs them again without torch, from the weights that `export` names.
"""

from collections.abc import Iterator

from torch import Tensor

from fishworld.training.layers import Linear, MinGRU
from fishworld.training.network import Network, NetworkSpec, Output

_HEAD_GAIN = 0.01
"""So that a new policy is nearly uniform, and a new critic nearly constant."""


class MLP(Network):
    """Two hidden layers that the actor and the critic share, and no memory."""

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__(spec)
        self.first = Linear(spec.n_inputs, spec.hidden, spec.generator, gain=2**0.5)
        self.second = Linear(spec.hidden, spec.hidden, spec.generator, gain=2**0.5)
        self.actor = Linear(spec.hidden, spec.n_logits, spec.generator, _HEAD_GAIN)
        self.critic = Linear(spec.hidden, 1, spec.generator, _HEAD_GAIN)

    def forward(self, inputs: Tensor, memory: Tensor) -> Output:
        features = self.first(inputs).relu()
        features = self.second(features).relu()
        return Output(self.actor(features), self.critic(features)[..., 0], features, memory)

    def actor_layers(self) -> dict[str, Linear]:
        """The layers that a policy needs, by their names in a run folder."""
        return {"hidden.0": self.first, "hidden.1": self.second, "head": self.actor}


class Recurrent(Network):
    """An encoder, a minGRU with a skip connection around it, and one more hidden layer."""

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__(spec)
        self.memory_size = spec.hidden
        self.encoder = Linear(spec.n_inputs, spec.hidden, spec.generator, gain=2**0.5)
        self.min_gru = MinGRU(spec.hidden, spec.generator)
        self.mixer = Linear(spec.hidden, spec.hidden, spec.generator, gain=0.6)
        self.actor = Linear(spec.hidden, spec.n_logits, spec.generator, _HEAD_GAIN)
        self.critic = Linear(spec.hidden, 1, spec.generator, _HEAD_GAIN)

    def forward(self, inputs: Tensor, memory: Tensor) -> Output:
        encoded = self.encoder(inputs).relu()
        memories = self.min_gru(encoded, memory)
        features = encoded + memories
        mixed = self.mixer(features).relu()
        return Output(self.actor(mixed), self.critic(mixed)[..., 0], features, memories[-1])

    def actor_layers(self) -> dict[str, Linear]:
        """The layers that a policy needs, by their names in a run folder."""
        return {
            "encoder": self.encoder,
            "min_gru": self.min_gru.linear,
            "hidden.0": self.mixer,
            "head": self.actor,
        }


def export(network: MLP | Recurrent) -> Iterator[tuple[str, Tensor]]:
    """Views of a policy's tensors, named and transposed as they are in a run folder."""
    for name, layer in network.actor_layers().items():
        yield f"{name}.weight", layer.weight.T
        yield f"{name}.bias", layer.bias
