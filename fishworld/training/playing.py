"""Playing a run that was trained with a user's own network, which takes torch and their class.

Weights of the right shapes fit many classes, and the wrong one would give a plausible wrong score.
So a run keeps a probe, some inputs with the logits that they gave, and a class must repeat those.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fishworld.baselines.learned.inputs import NetworkInputs
from fishworld.baselines.learned.layers import Float32Array
from fishworld.baselines.learned.network import ActorNetwork, Rows, n_outputs_for
from fishworld.baselines.learned.policy import Learned, Weights
from fishworld.baselines.learned.run_folder import RunFolder, RunFolderError
from fishworld.baselines.learned.user_networks import given_networks
from fishworld.errors import DoesNotFitError
from fishworld.training.learner import global_generators_borrowed, without_prefix
from fishworld.training.network import Network, NetworkSpec
from fishworld.training.rollout import Rollout

WEIGHTS = "network/"
"""The prefix of a user's tensors in a policy's file."""
PROBE = "probe/"
_PROBE_STEPS = _PROBE_AGENTS = 16


def spec_for(inputs: NetworkInputs, settings: Any, hidden: int, seed: int = 0) -> NetworkSpec:
    n_logits = n_outputs_for(inputs.action_space)
    generator = torch.Generator().manual_seed(seed)
    return NetworkSpec(inputs.length, n_logits, hidden, inputs.layout, settings, generator)


def probe_of(network: Network, rollout: Rollout) -> dict[str, Tensor]:
    """Some of the latest inputs, and the logits that the network gives for them."""
    inputs = torch.tensor(rollout.inputs[-_PROBE_STEPS:, :_PROBE_AGENTS])
    return {f"{PROBE}inputs": inputs, f"{PROBE}logits": _logits_from_scratch(network, inputs)}


@torch.no_grad()
def _logits_from_scratch(network: Network, inputs: Tensor) -> Tensor:
    device = next(network.parameters()).device
    memory = torch.zeros(inputs.shape[1], network.memory_size, device=device)
    network.eval()
    return network(inputs.to(device), memory).logits.cpu()  # type: ignore[no-any-return]


@dataclasses.dataclass(frozen=True)
class UsersNetwork:
    """A user's class with the width that it was trained at. It is a `Learned` policy's network."""

    kind: type[Network]
    hidden: int

    def __call__(self, policy: Learned, inputs: NetworkInputs, n_rows: int) -> ActorNetwork:
        network = self.build(inputs, policy.settings, policy.weights)
        return _TorchActor(network, policy.weights, n_rows, policy.deterministic)

    def build(self, inputs: NetworkInputs, settings: Any, weights: Weights) -> Network:
        with global_generators_borrowed():  # Torch's own layers draw their first weights.
            network = self.kind(spec_for(inputs, settings, self.hidden))
        _load(network, weights)
        return network.eval()


def _load(network: Network, weights: Weights) -> None:
    tensors = {name: torch.tensor(array) for name, array in weights.items()}
    try:
        network.load_state_dict(without_prefix(WEIGHTS, tensors))
    except RuntimeError as error:
        cause = " ".join(str(error).split())
        raise DoesNotFitError(f"its weights do not fit: {cause:.300}") from None


def network_of_run(
    run: RunFolder, weights: Weights, settings: Any, candidates: Sequence[Any] | None = None
) -> UsersNetwork:
    """The first candidate that repeats the run's probe. By default, all that were ever given."""
    name = run.training["network"]
    inputs = NetworkInputs(settings, run.inputs, 1, weights)
    causes = []
    for kind in given_networks() if candidates is None else candidates:
        network = UsersNetwork(kind, run.training["hidden"])
        try:
            _check_probe(network.build(inputs, settings, weights), weights)
        except Exception as error:  # A class that was meant for another run may fail in any way.
            causes.append(f"; {kind.__name__} was given, but {error}")
        else:
            return network
    raise RunFolderError(
        f"{run.path} was trained with the network {name}, and a run folder holds no code: give "
        f"the class again, as network={name} or --network MODULE:{name}{''.join(causes[:1])}"
    )


def _check_probe(network: Network, weights: Weights) -> None:
    logits = _logits_from_scratch(network, torch.tensor(weights[f"{PROBE}inputs"]))
    recorded = weights[f"{PROBE}logits"]
    tolerance = 0.01 * np.abs(recorded).max()  # Other devices round differently.
    if not np.allclose(logits.numpy(), recorded, rtol=0, atol=tolerance):
        raise DoesNotFitError("with these weights it computes other logits than it did in training")


class _TorchActor(ActorNetwork):
    """Samples actions as our own networks do, from logits that torch computes."""

    def __init__(
        self, network: Network, weights: Weights, n_rows: int, deterministic: bool
    ) -> None:
        super().__init__(weights, n_rows, deterministic)
        self._network = network
        self.memory = np.zeros((n_rows, network.memory_size), np.float32)

    def set_weights(self, weights: Weights) -> None:
        super().set_weights(weights)
        _load(self._network, weights)

    @torch.no_grad()
    def outputs(self, inputs: Float32Array, rows: Rows, first: NDArray[np.bool_]) -> Float32Array:
        if not len(rows):
            return np.zeros((0, self._network.spec.n_logits), np.float32)
        self.memory[rows[first]] = 0
        output = self._network(torch.from_numpy(inputs)[None], torch.from_numpy(self.memory[rows]))
        self.memory[rows] = output.memory.numpy()
        return output.logits[0].numpy()  # type: ignore[no-any-return]
