"""Stable-Baselines3's and sb3-contrib's models as policies."""

import contextlib
import zipfile
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import sb3_contrib
import stable_baselines3
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import VecTransposeImage

from fishworld.errors import BadValueError, DoesNotFitError
from fishworld.policies.randomness import global_generators
from fishworld.policies.users import UsersPolicy
from fishworld.policies.wrapped import Wrapper, Wrapping
from fishworld.protocols import Actor, Batch

_ALGORITHMS = (
    *(getattr(stable_baselines3, name) for name in ("PPO", "DQN", "SAC", "TD3")),
    *(
        getattr(sb3_contrib, name)
        for name in ("RecurrentPPO", "MaskablePPO", "QRDQN", "TQC", "CrossQ", "ARS")
    ),
)


def load_model(path: Path) -> Any:
    """The model in a `.zip` file, of any algorithm. This unpickles it, which can run any code."""
    if not zipfile.is_zipfile(path):
        raise BadValueError(f"{path} is missing, or is no .zip file that model.save() wrote")
    data = load_from_zip_file(path, device="cpu")[0] or {}
    kind = data.get("policy_class", object)
    for parent in kind.__mro__:  # The nearest, since a recurrent policy is also a plain one.
        for algorithm in _ALGORITHMS:
            if parent in algorithm.policy_aliases.values():
                return algorithm.load(path, device="cpu", custom_objects={"buffer_size": 2})
    raise BadValueError(f"cannot tell which algorithm wrote {path}; load it, and pass the model")


def _lacks_statistics(model: Any) -> bool:
    """Whether it learned from normalised observations, and has no normaliser that learned too.

    A saved model keeps no record of `VecNormalize`, but it keeps its last observation, and the raw
    one that a normaliser or a replay buffer had.
    """
    if normaliser := model.get_vec_normalize_env():
        return normaliser.norm_obs and model.num_timesteps and not normaliser.obs_rms.mean.any()
    last = model._last_obs
    raw = model._last_original_obs
    space = model.observation_space
    if not isinstance(raw, np.ndarray) or np.array_equal(last, raw):
        return False
    is_off_policy = hasattr(model, "replay_buffer")
    if last is None:
        return not is_off_policy
    is_raw = last.dtype == raw.dtype and ((last >= space.low) & (last <= space.high)).all()
    # An on-policy model surely had one. Whole numbers prove that it scaled only the rewards.
    return not (is_raw and (is_off_policy or (last % 1 == 0).all()))


class ModelPolicy(UsersPolicy):
    """A model as a policy. The model is never copied, so this follows any later training."""

    def __init__(
        self, model: Any, wrapper: Wrapper | None, deterministic: bool, name: str | None
    ) -> None:
        masked = isinstance(model.policy, MaskableActorCriticPolicy)
        super().__init__(name or type(model).__name__, wrapper, masked)
        if _lacks_statistics(model):
            raise BadValueError(
                f"{self.name} was trained behind VecNormalize, whose statistics it does not hold; "
                "load it with env=VecNormalize.load(file, env), or VecNormalize(env, "
                "norm_obs=False) if that scaled only rewards, and pass the model"
            )
        self.model = model
        self.normaliser = model.get_vec_normalize_env()
        self.sampling = "deterministic" if deterministic else "sampled"
        self.remembers = hasattr(model.policy, "lstm_actor")

    def likeliest(self) -> "ModelPolicy":
        """The same model, taking its likeliest actions."""
        return ModelPolicy(self.model, self.wrapper, True, self.name)

    @property
    def exploration(self) -> float:
        """The probability that a DQN takes a random action."""
        return getattr(self.model, "exploration_rate", 0.0) if self.sampling == "sampled" else 0.0

    def __getstate__(self) -> dict[str, Any]:
        """A model's environment and logger cannot be pickled, and acting needs neither."""
        model = SimpleNamespace(policy=self.model.policy, exploration_rate=self.exploration)
        return super().__getstate__() | {"model": model}

    def start_inside(self, wrapping: Wrapping, n_rows: int, seed: int) -> Actor:
        network = self.model.policy
        observed, shown = network.observation_space, wrapping.observation_space
        if not _can_observe(observed, shown) or network.action_space != wrapping.action_space:
            raise DoesNotFitError(
                f"{self.name} observes {observed!s:.80} and acts in {network.action_space}, but "
                f"here those are {shown!s:.80} and {wrapping.action_space}; give the settings and "
                "the wrapper of its training, as in fishworld.policy(model, wrapper=UnseenMap)"
            )
        return _ModelActor(self, n_rows, seed)


def _can_observe(observed: Any, shown: "spaces.Box[Any]") -> bool:
    """Whether a network's space is the one that it would be shown, in bounds as well as shape."""
    if not isinstance(observed, spaces.Box):
        return False
    candidates = [shown]
    if is_image_space(shown):  # Training and `predict` both move a picture's channels first.
        candidates.append(VecTransposeImage.transpose_space(shown))
    return any(
        np.array_equal(observed.low, each.low) and np.array_equal(observed.high, each.high)
        for each in candidates
    )


class _ModelActor:
    """Asks a model about all the active rows at once, and keeps each row's recurrent state."""

    def __init__(self, policy: ModelPolicy, n_rows: int, seed: int) -> None:
        self._policy = policy
        self._rng = np.random.default_rng(seed)
        network = policy.model.policy
        self._states: Any = ()
        if policy.remembers:
            n_layers, _, width = network.lstm_hidden_state_shape
            self._states = np.zeros((2, n_layers, n_rows, width), np.float32)
        self._noise = None
        actor = getattr(network, "actor", network)
        if getattr(actor, "use_sde", False):
            self._noise = np.zeros((n_rows, *actor.action_dist.exploration_mat.shape), np.float32)

    def __call__(self, batch: Batch, masks: Any = None) -> NDArray[Any]:
        """`masks` has a row for each active row of the batch."""
        policy = self._policy
        network = policy.model.policy
        space = network.action_space
        actions = np.zeros((len(batch.active), *space.shape), space.dtype)
        rows = np.flatnonzero(batch.active)
        if not len(rows):
            return actions

        observations = batch.observations[rows]
        if policy.normaliser:
            observations = policy.normaliser.normalize_obs(observations)
        states = tuple(self._states[:, :, rows]) if policy.remembers else None
        options = {} if masks is None else {"action_masks": masks}
        deterministic = policy.sampling == "deterministic"
        with global_generators(int(self._rng.integers(2**63))), self._own_noise(batch, rows):
            actions[rows], states = network.predict(
                observations, states, batch.first[rows], deterministic, **options
            )
        if policy.remembers:
            self._states[:, :, rows] = states
        if policy.exploration:  # DQN's own exploration would take one draw for the whole batch.
            exploring = self._rng.random(len(actions)) < policy.exploration
            actions[exploring] = self._rng.integers(space.n, size=exploring.sum())
        return actions

    @contextlib.contextmanager
    def _own_noise(self, batch: Batch, rows: NDArray[np.int64]) -> Iterator[None]:
        """Give each episode its own gSDE noise. A model would keep what it drew when loaded."""
        if self._noise is None:
            yield
            return
        self._noise[batch.first] = self._rng.standard_normal(self._noise[batch.first].shape)
        network = self._policy.model.policy
        actor = getattr(network, "actor", network)
        distribution = actor.action_dist
        before = dict(vars(distribution))
        std = distribution.get_std(actor.log_std).detach()
        noise = torch.as_tensor(self._noise[rows], device=std.device) * std
        distribution.exploration_matrices = noise
        distribution.exploration_mat = noise[0]
        try:
            yield
        finally:
            vars(distribution).update(before)
