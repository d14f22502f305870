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
from numpy.typing import NDArray
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.save_util import load_from_zip_file

from fishworld.errors import BadValueError, DoesNotFitError
from fishworld.policies.audit import global_generators
from fishworld.policies.wrapped import Lens, Wrapper, Wrapping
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
    kind = data.get("policy_class", object)
    for parent in kind.__mro__:  # The nearest, since a recurrent policy is also a plain one.
        for algorithm in _ALGORITHMS:
            if parent in algorithm.policy_aliases.values():
                return algorithm.load(path, device="cpu", custom_objects={"buffer_size": 2})
    raise BadValueError(f"cannot tell which algorithm wrote {path}; load it, and pass the model")


def _lacks_statistics(model: Any) -> bool:
    """Whether it learned from normalised observations, and has no normaliser that learned too.

    A saved model keeps no word of `VecNormalize`, but it keeps its last observation, and the raw
    one that a normaliser or a replay buffer had.
    """
    if normaliser := model.get_vec_normalize_env():
        return normaliser.norm_obs and model.num_timesteps and not normaliser.obs_rms.mean.any()
    last, raw, space = model._last_obs, model._last_original_obs, model.observation_space
    if not isinstance(raw, np.ndarray) or np.array_equal(last, raw):
        return False
    is_off_policy = hasattr(model, "replay_buffer")
    if last is None:
        return not is_off_policy
    is_raw = last.dtype == raw.dtype and ((last >= space.low) & (last <= space.high)).all()
    # An on-policy model surely had one. Whole numbers prove that it scaled only the rewards.
    return not (is_raw and (is_off_policy or (last % 1 == 0).all()))


class ModelPolicy(Policy):
    """The model is shared, so this follows any later training."""

    def __init__(
        self, model: Any, wrapper: Wrapper | None, deterministic: bool, name: str | None
    ) -> None:
        self.model, self.name = model, name or type(model).__name__
        if _lacks_statistics(model):
            raise BadValueError(
                f"{self.name} was trained behind VecNormalize, whose statistics it does not hold; "
                "load it with env=VecNormalize.load(file, env), or VecNormalize(env, "
                "norm_obs=False) if that scaled only rewards, and pass the model"
            )
        self.normaliser = model.get_vec_normalize_env()
        self.sampling = "deterministic" if deterministic else "sampled"
        self.remembers = hasattr(model.policy, "lstm_actor")
        masked = isinstance(model.policy, MaskableActorCriticPolicy)
        self._wrapping = Wrapping(wrapper, self.name, masked)

    def likeliest(self) -> "ModelPolicy":
        return ModelPolicy(self.model, self._wrapping.wrapper, True, self.name)

    @property
    def exploration(self) -> float:
        return getattr(self.model, "exploration_rate", 0.0) * (self.sampling == "sampled")

    def __getstate__(self) -> dict[str, Any]:
        """A model's environment and logger cannot travel."""
        model = SimpleNamespace(policy=self.model.policy, exploration_rate=self.exploration)
        return vars(self) | {"model": model}

    def start(self, settings: Any, n_rows: int, seed: int) -> Actor:
        lens, network = Lens(settings, self._wrapping), self.model.policy
        seen, here = network.observation_space, lens.space
        ends = getattr(seen, "low", ()), getattr(seen, "high", ())  # A wrapper may scale them.
        if (
            not np.array_equal(ends, (here.low, here.high))
            or network.action_space != lens.action_space
        ):
            raise DoesNotFitError(
                f"{self.name} observes {seen!s:.80} and acts in {network.action_space}, but here "
                f"those are {here!s:.80} and {lens.action_space}; give the settings and the "
                "wrapper of its training, as in fishworld.policy(model, wrapper=UnseenMap)"
            )
        return lens.around(_ModelActor(self, n_rows, seed), n_rows, seed)


class _ModelActor:
    def __init__(self, policy: ModelPolicy, n_rows: int, seed: int) -> None:
        self._policy, self._rng, network = policy, np.random.default_rng(seed), policy.model.policy
        self._state: Any = ()
        if policy.remembers:
            n_layers, _, width = network.lstm_hidden_state_shape
            self._state = np.zeros((2, n_layers, n_rows, width), np.float32)
        self._noise = None
        if getattr(actor := getattr(network, "actor", network), "use_sde", False):
            self._noise = np.zeros((n_rows, *actor.action_dist.exploration_mat.shape), np.float32)

    def __call__(self, batch: Batch, masks: Any = None) -> NDArray[Any]:
        """`masks` has a row for each active one."""
        policy, rows = self._policy, np.flatnonzero(batch.active)
        network, space = policy.model.policy, policy.model.policy.action_space
        actions = np.zeros((len(batch.active), *space.shape), space.dtype)
        if not len(rows):
            return actions
        seen = batch.observations[rows]
        seen = policy.normaliser.normalize_obs(seen) if policy.normaliser else seen
        state = tuple(self._state[:, :, rows]) if policy.remembers else None
        options = {} if masks is None else {"action_masks": masks}
        with global_generators(int(self._rng.integers(2**63))), self._own_noise(batch, rows):
            actions[rows], state = network.predict(
                seen, state, batch.first[rows], policy.sampling == "deterministic", **options
            )
        if policy.remembers:
            self._state[:, :, rows] = state
        if policy.exploration:  # DQN's own would take one draw for the whole batch.
            exploring = self._rng.random(len(actions)) < policy.exploration
            actions[exploring] = self._rng.integers(space.n, size=exploring.sum())
        return actions

    @contextlib.contextmanager
    def _own_noise(self, batch: Batch, rows: NDArray[np.int64]) -> Iterator[None]:
        """A model with gSDE draws its noise when it is loaded, so each episode draws its own."""
        if self._noise is None:
            yield
            return
        network, noise = self._policy.model.policy, self._noise
        actor = getattr(network, "actor", network)
        noise[batch.first] = self._rng.standard_normal(noise[batch.first].shape)
        law, before = actor.action_dist, dict(vars(actor.action_dist))
        spread = law.get_std(actor.log_std).detach()
        law.exploration_matrices = torch.as_tensor(noise[rows], device=spread.device) * spread
        law.exploration_mat = law.exploration_matrices[0]
        try:
            yield
        finally:
            vars(law).update(before)
