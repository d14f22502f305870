"""The learner behind Stable-Baselines3's algorithms: `stock-ppo`, `a2c`, `dqn`, `recurrent-ppo`."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from fishworld.checks import fits_in_memory
from fishworld.errors import BadValueError
from fishworld.training.distributions import FIRST_LOG_STD
from fishworld.training.env_batch import EnvBatch
from fishworld.training.learner import Learner, load_state, state_of
from fishworld.training.settings import TrainingSettings
from fishworld.training.vec_env import SlotVecEnv

_A2C_STEPS = 8
_REPLAY_STEPS = 512
_FINAL_EXPLORATION = 0.02
_EXPLORING_SHARE = 0.2
"""DQN's share of random actions falls from 1 to its final value over this part of the run."""


class StableBaselinesLearner(Learner):
    """It draws from the global generators, which its caller must have borrowed and seeded."""

    def __init__(
        self,
        batches: Sequence[EnvBatch],
        training: TrainingSettings,
        reward_scale: float,
        seed: int,
    ) -> None:
        super().__init__(batches, training)
        self.env = SlotVecEnv(batches, reward_scale)
        self.model: Any = _new_model(self.env, training)
        self.model.set_logger(Logger(None, []))
        self.model.action_space.seed(seed)
        self.env.seed(seed)
        self.env.act = self._act

    def _act(self, inputs: NDArray[Any]) -> NDArray[Any]:
        return self.model.predict(inputs)[0]  # type: ignore[no-any-return]

    def rehearse(self) -> None:
        self.env.step(self._act(self.env.reset()))

    def episodes_played(self) -> float:
        return self.env.n_steps / max(self.env.longest_episode, 1)

    def _learn_batch(self, progress: float) -> tuple[int, dict[str, float]]:
        model, training = self.model, self.training
        rate = training.learning_rate * (1 - progress)
        model.lr_schedule = lambda _: rate
        model.ent_coef = training.entropy * (1 - progress)
        before = model.num_timesteps
        n_steps = training.rollout_steps * self.env.num_envs
        if isinstance(model, DQN):
            model.exploration_rate = max(1 - progress / _EXPLORING_SHARE, _FINAL_EXPLORATION)
            model.exploration_schedule = lambda _: model.exploration_rate
            if not before:  # One more batch, to fill the replay buffer.
                model.gradient_steps = 0
                self.model.learn(n_steps, log_interval=None)
                model.gradient_steps = 1
        model.learn(n_steps, log_interval=None, reset_num_timesteps=False)
        if not all(weights.isfinite().all() for weights in model.policy.parameters()):
            raise BadValueError(f"training diverged at learning_rate {rate:g}; use a lower one")
        losses = {name: float(value) for name, value in model.logger.name_to_value.items()}
        return model.num_timesteps - before, losses

    def _actor_weights(self) -> dict[str, Tensor]:
        weights = self._actor_layers()
        if isinstance(self.model, DQN):
            weights["exploration"] = torch.tensor(_FINAL_EXPLORATION)
        if isinstance(self.model, RecurrentPPO):
            lstm: Any = self.model.policy.lstm_actor
            weights["lstm.weight"] = torch.hstack([lstm.weight_ih_l0, lstm.weight_hh_l0]).T
            weights["lstm.bias"] = lstm.bias_ih_l0 + lstm.bias_hh_l0
        return weights

    def _adopt(self, weights: Mapping[str, Tensor]) -> None:
        for name, tensor in self._actor_layers().items():
            tensor.copy_(weights[name])
        if isinstance(self.model, DQN):
            self.model.q_net_target.load_state_dict(self.model.q_net.state_dict())
        if isinstance(self.model, RecurrentPPO):
            lstm: Any = self.model.policy.lstm_actor
            joined = weights["lstm.weight"].T
            lstm.weight_ih_l0.copy_(joined[:, : lstm.input_size])
            lstm.weight_hh_l0.copy_(joined[:, lstm.input_size :])
            lstm.bias_ih_l0.copy_(weights["lstm.bias"])
            lstm.bias_hh_l0.zero_()

    def _actor_layers(self) -> dict[str, Tensor]:
        """Views of the network's own tensors, under their names in a run folder."""
        policy = self.model.policy
        weights: dict[str, Tensor] = {}
        if isinstance(self.model, DQN):
            modules = list(policy.q_net.q_net)
        else:
            modules = [*policy.mlp_extractor.policy_net, policy.action_net]
        if isinstance(self.model.action_space, spaces.Box):
            weights["log_std"] = policy.log_std
        layers = [module for module in modules if isinstance(module, torch.nn.Linear)]
        for number, layer in enumerate(layers):
            name = "head" if layer is layers[-1] else f"hidden.{number}"
            weights[f"{name}.weight"] = layer.weight.T
            weights[f"{name}.bias"] = layer.bias
        return weights

    def _snapshot(self) -> dict[str, Tensor]:
        return state_of(self.model.policy)

    def _restore(self, snapshot: Mapping[str, Tensor]) -> None:
        load_state(self.model.policy, snapshot)


def _new_model(env: VecEnv, training: TrainingSettings) -> Any:
    n_steps = training.rollout_steps
    kept_steps = _REPLAY_STEPS if training.algorithm == "dqn" else n_steps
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
        "max_grad_norm": training.max_grad_norm or np.inf,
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
            target_update_interval=n_steps * env.num_envs,
            **common,
        )
    network["log_std_init"] = FIRST_LOG_STD
    common |= {"gae_lambda": training.gae_lambda, "vf_coef": training.value_weight}
    if training.algorithm == "a2c":
        return A2C(
            "MlpPolicy", n_steps=_A2C_STEPS, use_rms_prop=False, normalize_advantage=True, **common
        )
    minibatch = min(training.minibatch, n_steps * env.num_envs)
    while n_steps * env.num_envs % minibatch == 1:  # A lone sample's advantage has no deviation.
        minibatch += 1
    common |= {"n_steps": n_steps, "batch_size": minibatch, "n_epochs": training.epochs}
    common["clip_range"] = training.clip_range
    if training.algorithm == "recurrent-ppo":
        network["lstm_hidden_size"] = training.hidden
        return RecurrentPPO("MlpLstmPolicy", **common)
    with warnings.catch_warnings():  # That the last minibatch is smaller, which does no harm.
        warnings.filterwarnings("ignore", "You have specified a mini-batch size")
        return PPO("MlpPolicy", **common)
