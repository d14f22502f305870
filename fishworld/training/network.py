"""The contract between the trainer and a network, ours or a user's."""

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor

from fishworld.errors import BadValueError

if TYPE_CHECKING:
    from fishworld.training.rollout import Experience


@dataclasses.dataclass(frozen=True)
class NetworkSpec:
    """What a network is made from: the sizes that it must have, and where it will act."""

    n_inputs: int
    n_logits: int
    """One for each choice of each part of a discrete action, or for each continuous number."""
    hidden: int
    """The run's setting `hidden`."""
    layout: Mapping[str, slice]
    """The slice of the inputs that each named part takes."""
    settings: Any
    """Those of the environment."""
    generator: torch.Generator
    """A source of random first weights. Torch's global one is seeded for you too."""


class Output(NamedTuple):
    """What a network's `forward` returns. All but the memory begin with the axes [step, agent]."""

    logits: Tensor
    """[step, agent, n_logits]: of a discrete action, or the means of a continuous one."""
    values: Tensor
    """[step, agent]: the critic's estimate of the return."""
    features: Tensor
    """[step, agent, any width]: a hidden layer, for `extra_loss` and for MAPPO's critic."""
    memory: Tensor
    """[agent, memory_size]: the memory after the last step."""


class Network(torch.nn.Module):
    """An actor and a critic, shared by all focal agents. Subclass it, and write `forward`.

    The trainer makes it as `YourNetwork(spec)`. Set `memory_size` if it remembers anything.
    """

    memory_size = 0
    """How many numbers each agent carries from step to step. They begin an episode as zeros."""

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.spec = spec

    def forward(self, inputs: Tensor, memory: Tensor) -> Output:
        """Run over consecutive steps: `inputs` is [step, agent, n_inputs].

        `memory` is [agent, memory_size], from before the first of these steps. No new episode
        begins among them, so there is nothing to reset.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a forward(inputs, memory)")

    def extra_loss(self, batch: "Experience", output: Output) -> Tensor | None:
        """A term to add to PPO's loss on a minibatch: one number, or one for each [step, agent].

        Of the latter, the trainer takes the mean over the steps that agents really took.
        """
        return None

    def extra_reward(self, batch: "Experience", output: Output) -> Tensor | None:
        """A reward for each [step, agent], which is added to the environment's in training only.

        It is called once for each step that is played, with no gradient, before that is learned.
        """
        return None


def overrides(network: Network, method: str) -> bool:
    return getattr(type(network), method) is not getattr(Network, method)


@torch.no_grad()
def check_network(network: Network, device: torch.device) -> Output:
    """Refuse a network that breaks the contract, before it is trained. Returns a trial's output.

    One that mixes up its axes, or keeps its memory elsewhere, would learn from wrong gradients.
    """
    name = type(network).__name__
    if not hasattr(network, "spec"):
        raise BadValueError(f"{name}.__init__ must call super().__init__(spec)")
    n_steps, n_agents = 3, 5
    shape = n_steps, n_agents, network.spec.n_inputs
    inputs = torch.rand(shape, generator=torch.Generator().manual_seed(0)).round().to(device)
    empty = torch.zeros(n_agents, network.memory_size, device=device)
    network.eval()
    whole = _checked_output(network, inputs, empty)

    memory, logits = empty[:1], []
    for step in range(n_steps):
        output = _checked_output(network, inputs[step : step + 1, :1], memory)
        memory = output.memory
        logits.append(output.logits)
    if not torch.allclose(torch.cat(logits), whole.logits[:, :1], rtol=1e-2, atol=1e-4):
        raise BadValueError(
            f"{name} gives one agent other logits step by step than in a batch of sequences. Its "
            "inputs are [step, agent, input]; it must treat agents separately, draw no random "
            "numbers, and return all that it remembers as its memory"
        )
    return whole


def _checked_output(network: Network, inputs: Tensor, memory: Tensor) -> Output:
    name = type(network).__name__
    try:
        output = network(inputs, memory)
    except RuntimeError as error:  # How torch reports layers that do not fit together.
        raise BadValueError(
            f"{name}.forward fails on inputs of shape {tuple(inputs.shape)}, which is [step, "
            f"agent, spec.n_inputs], and a memory of shape {tuple(memory.shape)}: {error}"
        ) from error
    if not isinstance(output, Output):
        raise BadValueError(
            f"{name}.forward must return fishworld.training.Output(logits, values, features, "
            f"memory), not {type(output).__name__}"
        )
    steps = tuple(inputs.shape[:2])
    needed = {
        "logits": ((*steps, network.spec.n_logits), "[step, agent, spec.n_logits]"),
        "values": (steps, "[step, agent]"),
        "features": ((*steps, *getattr(output.features, "shape", [1])[-1:]), "[step, agent, any]"),
        "memory": (tuple(memory.shape), "[agent, memory_size]"),
    }
    for part, (shape, meaning) in needed.items():
        found = getattr(output, part)
        found = tuple(found.shape) if isinstance(found, Tensor) else found
        if found != shape:
            raise BadValueError(
                f"{name}.forward must return {part} of shape {shape}, which is {meaning}, "
                f"not {found!r:.80}"
            )
    return output
