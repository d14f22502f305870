"""A learner: one policy in training, which can learn from a batch, and be saved and restored."""

import contextlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fishworld.errors import BadValueError
from fishworld.training.env_batch import EnvBatch
from fishworld.training.map_fitting import MapFitter
from fishworld.training.settings import TrainingSettings

Tensors = dict[str, NDArray[Any]]

_GLOBAL_GENERATORS = threading.RLock()


class Learner(ABC):
    """It fits the learned map, if the inputs have one. Subclasses train the network."""

    def __init__(self, batches: Sequence[EnvBatch], training: TrainingSettings) -> None:
        self.batches = batches
        self.training = training
        self.n_updates = 0
        logs = [batch.log for batch in batches if batch.log]
        self.map_fitter = MapFitter(logs) if logs else None

    def learn_batch(self, progress: float) -> tuple[int, dict[str, float]]:
        """Learn from one batch, `progress` of the way through. Returns its steps and losses."""
        n_steps, losses = self._learn_batch(progress)
        if self.map_fitter:
            losses |= self.map_fitter.update(self.training.map_rate * (1 - progress))
        self.n_updates += 1
        return n_steps, losses

    def actor_weights(self) -> Tensors:
        """The policy, as a run folder holds it."""
        weights = as_arrays(self._actor_weights())
        if self.map_fitter:
            weights["map"] = self.map_fitter.weights
        return weights

    @torch.no_grad()
    def adopt(self, weights: Tensors) -> None:
        """Become the policy whose `actor_weights` these are."""
        self._adopt({name: torch.tensor(array) for name, array in weights.items()})
        if self.map_fitter:
            self.map_fitter.adopt(weights["map"])

    def snapshot(self) -> Tensors:
        """Every network and optimiser."""
        tensors = self._snapshot()
        if self.map_fitter:
            tensors |= with_prefix("map-", state_of(self.map_fitter))
        return as_arrays(tensors)

    def restore(self, snapshot: Tensors) -> None:
        tensors = {name: torch.tensor(array) for name, array in snapshot.items()}
        self._restore(tensors)
        if self.map_fitter:
            load_state(self.map_fitter, without_prefix("map-", tensors))

    def begin_words(self) -> None:  # noqa: B027
        """Prepare the agents to learn to communicate."""

    @abstractmethod
    def rehearse(self) -> None:
        """Go through the motions of learning, so that what cannot work fails at once."""

    @abstractmethod
    def episodes_played(self) -> float:
        """How many of the longest episode so far would fit in the steps that it has played."""

    @abstractmethod
    def _learn_batch(self, progress: float) -> tuple[int, dict[str, float]]: ...

    @abstractmethod
    def _actor_weights(self) -> dict[str, Tensor]: ...

    @abstractmethod
    def _adopt(self, weights: Mapping[str, Tensor]) -> None: ...

    @abstractmethod
    def _snapshot(self) -> dict[str, Tensor]: ...

    @abstractmethod
    def _restore(self, snapshot: Mapping[str, Tensor]) -> None: ...


def as_arrays(tensors: Mapping[str, Tensor]) -> Tensors:
    return {name: value.detach().cpu().numpy().copy() for name, value in tensors.items()}


def with_prefix(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {prefix + name: tensor for name, tensor in tensors.items()}


def without_prefix(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Those whose names have this prefix, under the rest of their names."""
    chosen = {name: tensor for name, tensor in tensors.items() if name.startswith(prefix)}
    return {name.removeprefix(prefix): tensor for name, tensor in chosen.items()}


def state_of(part: Any) -> dict[str, Tensor]:
    """The tensors of anything that has a `state_dict` and a torch `optimizer`."""
    tensors = with_prefix("network/", part.state_dict())
    for number, state in part.optimizer.state_dict()["state"].items():
        tensors |= with_prefix(f"optimiser/{number}/", state)
    return tensors


def load_state(part: Any, tensors: Mapping[str, Tensor]) -> None:
    """The reverse of `state_of`."""
    part.load_state_dict(without_prefix("network/", tensors))
    optimiser = part.optimizer.state_dict()
    for path, tensor in without_prefix("optimiser/", tensors).items():
        number, name = path.split("/")
        optimiser["state"].setdefault(int(number), {})[name] = tensor
    part.optimizer.load_state_dict(optimiser)


def check_device(device: str) -> None:
    try:
        torch.zeros(1, device=device).cpu()
    except (AssertionError, ImportError, RuntimeError) as error:
        cause = str(error).splitlines()[0][:200]
        raise BadValueError(f"torch cannot use device {device!r}: {cause}") from error


@contextlib.contextmanager
def global_generators_borrowed(device: str = "cpu") -> Iterator[None]:
    """For code that draws from NumPy's and torch's global generators, as a user's network may.

    One thread has them at a time, and the caller gets them back as they were.
    """
    kind = torch.device(device).type
    devices = range(0 if kind == "cpu" else torch.get_device_module(kind).device_count())
    with _GLOBAL_GENERATORS, torch.random.fork_rng(devices, device_type=kind):
        numpy_state = np.random.get_state()  # noqa: NPY002
        try:
            yield
        finally:
            np.random.set_state(numpy_state)  # noqa: NPY002


def seed_global_generators(seed: int, device: str) -> None:
    np.random.seed(seed)  # noqa: NPY002
    # `torch.manual_seed` would also reach the generators of devices that are not borrowed.
    (torch.default_generator if device == "cpu" else torch).manual_seed(seed)
