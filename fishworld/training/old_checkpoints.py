"""Reading the checkpoints that `ppo` wrote in run folders of formats 2 and 3."""

from collections.abc import Mapping

import torch
from torch import Tensor

_LAYERS = {
    "features_extractor.first": "network.first",
    "features_extractor.second": "network.second",
    "action_net": "network.actor",
    "value_net": "network.critic",
}
"""Each layer's old and new name, in the order in which the old optimiser numbered them."""


def upgraded(snapshot: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
    """A learner's snapshot under today's names. The network itself is the same."""
    if "network/action_net.weight" not in snapshot:
        return snapshot
    new = {
        "model/return_mean": torch.tensor(0.0),
        "model/return_std": torch.tensor(1.0),
        "model/has_seen_returns": torch.tensor(False),
    }
    parameters = []
    for old_layer, layer in _LAYERS.items():
        for kind in ("weight", "bias"):
            parameters.append(f"{layer}.{kind}")
            new[f"model/{layer}.{kind}"] = snapshot[f"network/{old_layer}.{kind}"]
        if (momentum := snapshot.get(f"network/{old_layer}.momentum")) is not None:
            new[f"optimiser/{layer}.weight/momentum"] = momentum
    for path, tensor in snapshot.items():
        if path.startswith("optimiser/"):
            _, number, kind = path.split("/")
            new[f"optimiser/{parameters[int(number)]}/{kind}"] = tensor
    return new
