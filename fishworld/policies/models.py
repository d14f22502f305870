"""Stable-Baselines3's and sb3-contrib's models as policies."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import sb3_contrib
import stable_baselines3
import torch
from numpy.typing import NDArray
from stable_baselines3.common.save_util import load_from_zip_file

from fishworld.errors import BadValueError, DoesNotFitError
from fishworld.policies.wrapped import Lens, Wrapper
from fishworld.protocols import Actor, Batch, Policy

_ALGORITHMS = (
    *(getattr(stable_baselines3, name) for name in ("PPO", "DQN", "SAC", "TD3")),
    *(
        getattr(sb3_contrib, name)
        for name in ("RecurrentPPO", "MaskablePPO", "QRDQN", "TQC", "CrossQ", "ARS")
    ),
)


def load_model(path: Path) -> Any:
    """This unpickles the file, which can run any code."""
    if not zipfile.is_zipfile(path):
        raise BadValueError(f"{path} is missing, or is no .zip file that model.save() wrote")
    data = load_from_zip_file(path, device="cpu")[0] or {}
    raw = data.get("_last_original_obs")
    if raw is not None and not np.array_equal(raw, data.get("_last_obs", raw)):
        raise BadValueError(
            f"{path} was trained behind VecNormalize, whose statistics it does not hold; load it "
            "with that environment, and pass the model"
        )
    kind = data.get("policy_class", object)
    for parent in kind.__mro__:  # The nearest, since a recurrent policy is also a plain one.
        for algorithm in _ALGORITHMS:
            if parent in algorithm.policy_aliases.values():
                return algorithm.load(
                    path,
                    device="cpu",
                    custom_objects={"buffer_size": 2},
                )
    raise BadValueError(f"cannot tell which algorithm wrote {path}; load it, and pass the model")


class ModelPolicy(Policy):
    """The model's weights are shared, so this follows any later training."""

    def __init__(
        self, model: Any, wrapper: Wrapper | None, deterministic: bool, name: str | None
    ) -> None:
        self.network, self.normaliser = model.policy, model.get_vec_normalize_env()
        self.exploration = 0.0 if deterministic else getattr(model, "exploration_rate", 0.0)
        self.sampling = "deterministic" if deterministic else "sampled"
        self.remembers = hasattr(model.policy, "lstm_actor")
        self._wrapper, self._name = wrapper, name or type(model).__name__

    @property
    def name(self) -> str:
        return self._name

    def start(self, settings: Any, n_rows: int, seed: int) -> Actor:
        lens, network = Lens(settings, self._wrapper, n_rows), self.network
        trained = network.observation_space.shape, network.action_space
        if trained != (lens.space.shape, lens.action_space):
            raise DoesNotFitError(
                f"{self.name} takes observations of shape {trained[0]} and acts in {trained[1]}, "
                f"but here they are {lens.space.shape} and {lens.action_space}; give the settings "
                "and the wrapper of its training, as in fishworld.policy(model, wrapper=UnseenMap)"
            )
        return lens.around(_ModelActor(self, n_rows, seed))


class _ModelActor:
    def __init__(self, policy: ModelPolicy, n_rows: int, seed: int) -> None:
        self._policy, self._rng = policy, np.random.default_rng(seed)
        self._state: Any = ()
        if policy.remembers:
            n_layers, _, width = policy.network.lstm_hidden_state_shape
            self._state = np.zeros((2, n_layers, n_rows, width), np.float32)

    def __call__(self, batch: Batch) -> NDArray[Any]:
        policy, rows, space = (
            self._policy,
            np.flatnonzero(batch.active),
            self._policy.network.action_space,
        )
        actions = np.zeros((len(batch.active), *space.shape), space.dtype)
        if not len(rows):
            return actions
        seen = batch.observations[rows]
        seen = policy.normaliser.normalize_obs(seen) if policy.normaliser else seen
        state = tuple(self._state[:, :, rows]) if policy.remembers else None
        device = policy.network.device
        with torch.random.fork_rng([device] * (device.type == "cuda")):
            generator = (
                torch.cuda.default_generators[device.index]
                if device.type == "cuda"
                else torch.default_generator
            )
            generator.manual_seed(int(self._rng.integers(2**63)))
            actions[rows], state = policy.network.predict(
                seen, state, batch.first[rows], policy.sampling == "deterministic"
            )
        if policy.remembers:
            self._state[:, :, rows] = state
        if policy.exploration:  # DQN's own would take one draw for the whole batch.
            exploring = self._rng.random(len(actions)) < policy.exploration
            actions[exploring] = self._rng.integers(space.n, size=exploring.sum())
        return actions
