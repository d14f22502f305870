"""One Stable-Baselines3 model: building it, teaching it a batch, and turning it into tensors."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from fishworld.checks import fits_in_memory
from fishworld.errors import BadValueError
from fishworld.training.fast_ppo import FastPPO
from fishworld.training.map_fitting import MapFitter
from fishworld.training.school import SchoolVecEnv
from fishworld.training.settings import TrainingSettings

Tensors = dict[str, NDArray[Any]]

_FIRST_LOG_STD = -1.5
"""A continuous action's noise. The usual 0 would spread it over its whole range."""
_A2C_STEPS = 8
_REPLAY_STEPS = 512
_FINAL_EXPLORATION = 0.02
_EXPLORING_SHARE = 0.2
"""DQN's share of random actions falls from 1 to its final value over this part of the run."""


def check_device(device: str) -> None:
    try:
        torch.zeros(1, device=device).cpu()
    except (AssertionError, ImportError, RuntimeError) as error:
        cause = str(error).splitlines()[0][:200]
        raise BadValueError(f"torch cannot use device {device!r}: {cause}") from error


class Learner:
    def __init__(
        self, env: SchoolVecEnv, training: TrainingSettings, horizon: int | None, seed: int
    ) -> None:
        """A stock algorithm's agents take `horizon` steps between updates. None is the fast PPO."""
        logs = [school.log for school in env.schools if school.log]
        self._training, self._fitter = training, MapFitter(logs) if logs else None
        # Stable-Baselines3's own seeding would also reach the generators of unused devices.
        np.random.seed(seed)  # noqa: NPY002
        (torch.default_generator if training.device == "cpu" else torch).manual_seed(seed)
        self.model: Any = _stock(env, training, horizon) if horizon else FastPPO(env, training)
        self._batch = horizon * env.num_envs if horizon else self.model.n_frames
        self.model.set_logger(Logger(None, []))
        self.model.action_space.seed(seed)
        env.seed(seed)
        env.stand_in = self.act

    def act(self, observations: NDArray[Any]) -> NDArray[Any]:
        return self.model.predict(observations)[0]  # type: ignore[no-any-return]

    def learn_batch(self, progress: float) -> tuple[int, dict[str, float]]:
        """Learn from one batch, `progress` of the way through. Returns its steps and losses."""
        model, training = self.model, self._training
        rate = training.learning_rate * (1 - progress)
        model.lr_schedule = lambda _: rate
        model.ent_coef = training.entropy * (1 - progress)
        before = model.num_timesteps
        if isinstance(model, DQN):
            model.exploration_rate = max(1 - progress / _EXPLORING_SHARE, _FINAL_EXPLORATION)
            model.exploration_schedule = lambda _: model.exploration_rate
            if not before:  # One more batch, to fill the replay buffer.
                model.gradient_steps = 0
                self.model.learn(self._batch, log_interval=None)
                model.gradient_steps = 1
        model.learn(self._batch, log_interval=None, reset_num_timesteps=False)
        if not all(weights.isfinite().all() for weights in model.policy.parameters()):
            raise BadValueError(f"training diverged at learning_rate {rate:g}; use a lower one")
        losses = {name: float(value) for name, value in model.logger.name_to_value.items()}
        if self._fitter:
            losses |= self._fitter.update(training.map_rate * (1 - progress))
        return model.num_timesteps - before, losses

    def actor_weights(self) -> Tensors:
        """The policy in the form that `learned.network.ActorNetwork` runs."""
        weights = self._actor_layers()
        if isinstance(self.model, DQN):
            weights["exploration"] = torch.tensor(_FINAL_EXPLORATION)
        if isinstance(self.model, RecurrentPPO):
            lstm: Any = self.model.policy.lstm_actor
            weights["lstm.weight"] = torch.hstack([lstm.weight_ih_l0, lstm.weight_hh_l0]).T
            weights["lstm.bias"] = lstm.bias_ih_l0 + lstm.bias_hh_l0
        return _as_arrays(weights) | ({"map": self._fitter.weights} if self._fitter else {})

    @torch.no_grad()
    def adopt(self, weights: Tensors) -> None:
        """Become the policy whose `actor_weights` these are."""
        for name, tensor in self._actor_layers().items():
            tensor.copy_(torch.tensor(weights[name]))
        if isinstance(self.model, DQN):
            self.model.q_net_target.load_state_dict(self.model.q_net.state_dict())
        if isinstance(self.model, RecurrentPPO):
            lstm: Any = self.model.policy.lstm_actor
            joined = torch.tensor(weights["lstm.weight"]).T
            lstm.weight_ih_l0.copy_(joined[:, : lstm.input_size])
            lstm.weight_hh_l0.copy_(joined[:, lstm.input_size :])
            lstm.bias_ih_l0.copy_(torch.tensor(weights["lstm.bias"]))
            lstm.bias_hh_l0.zero_()
        if self._fitter:
            self._fitter.adopt(weights["map"])

    def _actor_layers(self) -> dict[str, torch.Tensor]:
        """Views of the network's own tensors."""
        policy = self.model.policy
        weights: dict[str, torch.Tensor] = {}
        if isinstance(self.model, DQN):
            modules = list(policy.q_net.q_net)
        else:
            shared = policy.features_extractor.children()
            modules = [*shared, *policy.mlp_extractor.policy_net, policy.action_net]
        if isinstance(self.model.action_space, spaces.Box):
            weights["log_std"] = policy.log_std
        layers = [module for module in modules if isinstance(module, torch.nn.Linear)]
        for number, layer in enumerate(layers):
            name = "head" if layer is layers[-1] else f"hidden.{number}"
            weights[f"{name}.weight"], weights[f"{name}.bias"] = layer.weight.T, layer.bias
        return weights

    def _parts(self) -> dict[str, Any]:
        """Whatever learns. Each has a `state_dict` and an `optimizer`."""
        return {"": self.model.policy} | ({"map-": self._fitter} if self._fitter else {})

    def snapshot(self) -> Tensors:
        """Every network and optimiser."""
        tensors: dict[str, torch.Tensor] = {}
        for kind, part in self._parts().items():
            tensors |= {f"{kind}network/{name}": value for name, value in part.state_dict().items()}
            for number, state in part.optimizer.state_dict()["state"].items():
                tensors |= {f"{kind}optimiser/{number}/{k}": value for k, value in state.items()}
        return _as_arrays(tensors)

    def restore(self, snapshot: Mapping[str, NDArray[Any]]) -> None:
        for kind, part in self._parts().items():
            network, optimiser = {}, part.optimizer.state_dict()
            for path, array in snapshot.items():
                group, *number, name = path.split("/")
                if group == f"{kind}network":
                    network[name] = torch.tensor(array)
                elif group == f"{kind}optimiser":
                    optimiser["state"].setdefault(int(number[0]), {})[name] = torch.tensor(array)
            part.load_state_dict(network)
            part.optimizer.load_state_dict(optimiser)


def _as_arrays(tensors: Mapping[str, torch.Tensor]) -> Tensors:
    return {name: value.detach().cpu().numpy().copy() for name, value in tensors.items()}


def _stock(env: VecEnv, training: TrainingSettings, horizon: int) -> Any:
    kept_steps = _REPLAY_STEPS if training.algorithm == "dqn" else horizon
    n_values = kept_steps * env.num_envs * int(np.prod(env.observation_space.shape or ()))
    fits_in_memory(f"the experience of n_envs={env.num_envs:,} agents", 8 * n_values)
    network: dict[str, Any] = {
        "net_arch": [training.hidden] * 2,
        "activation_fn": torch.nn.ReLU,
        "optimizer_kwargs": {"fused": True, "eps": 1e-5},
    }
    common: dict[str, Any] = {
        "env": env,
        "gamma": training.gamma,
        "policy_kwargs": network,
        "device": training.device,
    }
    if training.algorithm == "dqn":
        if not isinstance(env.action_space, spaces.Discrete):
            raise BadValueError(f"dqn needs one discrete action, not {env.action_space}; use ppo")
        return DQN(
            "MlpPolicy",
            buffer_size=_REPLAY_STEPS * env.num_envs,
            batch_size=training.minibatch,
            learning_starts=0,
            train_freq=1,
            n_steps=3,
            target_update_interval=horizon * env.num_envs,
            **common,
        )
    common["gae_lambda"], network["log_std_init"] = training.gae_lambda, _FIRST_LOG_STD
    if training.algorithm == "a2c":
        return A2C(
            "MlpPolicy", n_steps=_A2C_STEPS, use_rms_prop=False, normalize_advantage=True, **common
        )
    minibatch = min(training.minibatch, horizon * env.num_envs)
    while horizon * env.num_envs % minibatch == 1:  # A lone sample's advantage has no spread.
        minibatch += 1
    common |= {"n_steps": horizon, "batch_size": minibatch, "n_epochs": training.epochs}
    if training.algorithm != "recurrent-ppo":
        with warnings.catch_warnings():  # That the last minibatch is smaller, which does no harm.
            warnings.filterwarnings("ignore", "You have specified a mini-batch size")
            return PPO("MlpPolicy", **common)
    network["lstm_hidden_size"] = training.hidden
    return RecurrentPPO("MlpLstmPolicy", **common)
