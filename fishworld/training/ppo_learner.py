"""The learner behind `ppo`, `ippo` and `mappo`: it puts a model together, and saves its weights."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from fishworld.training.central_critic import CentralCritic, state_inputs_for
from fishworld.training.collector import Collector
from fishworld.training.communication import BELIEF_BITS, fall_silent
from fishworld.training.distributions import distribution_for
from fishworld.training.env_batch import EnvBatch
from fishworld.training.learner import Learner, with_prefix, without_prefix
from fishworld.training.model import Model
from fishworld.training.network import Network, check_network
from fishworld.training.networks import MLP, Recurrent, export
from fishworld.training.old_checkpoints import upgraded
from fishworld.training.playing import WEIGHTS, probe_of, spec_for
from fishworld.training.ppo import PPO
from fishworld.training.settings import TrainingSettings


class PPOLearner(Learner):
    """`network` is a user's class, and `settings` are those of the run's own environment."""

    def __init__(
        self,
        batches: Sequence[EnvBatch],
        settings: Any,
        training: TrainingSettings,
        network: type[Network] | None,
        reward_scale: float,
        seed: int,
    ) -> None:
        super().__init__(batches, training)
        self._is_users = network is not None
        network = network or (Recurrent if training.memory else MLP)
        self.model = _new_model(network, batches[0], settings, training, seed)
        collector = Collector(batches, self.model, training, reward_scale, seed)
        self.ppo = PPO(self.model, collector, training, reward_scale, seed)

    def rehearse(self) -> None:
        self.ppo.iterate(remaining=0.0)

    def episodes_played(self) -> float:
        collector = self.ppo.collector
        return collector.n_steps / max(collector.longest_episode, 1)

    def begin_words(self) -> None:
        """Speakers start nearly silent, and listeners start out believing any claims."""
        model: Any = self.model
        if isinstance(model.network, MLP | Recurrent):
            fall_silent(model.network.actor, model.distribution.sizes)
        features = self.batches[0].inputs.features
        if self.map_fitter and hasattr(features, "believing"):
            self.map_fitter.adopt(features.believing(self.map_fitter.weights, BELIEF_BITS))

    def _learn_batch(self, progress: float) -> tuple[int, dict[str, float]]:
        return self.ppo.iterate(remaining=1 - progress)

    def _policy_tensors(self) -> dict[str, Tensor]:
        """Views of all that the policy needs."""
        network: Any = self.model.network
        if self._is_users:
            tensors = with_prefix(WEIGHTS, network.state_dict())
        else:
            tensors = dict(export(network))
        return tensors | self.model.distribution.state_dict()

    def _actor_weights(self) -> dict[str, Tensor]:
        tensors = self._policy_tensors()
        if self._is_users:
            tensors |= probe_of(self.model.network, self.ppo.collector.rollout)
        return tensors

    def _adopt(self, weights: Mapping[str, Tensor]) -> None:
        for name, tensor in self._policy_tensors().items():
            tensor.copy_(weights[name])

    def _snapshot(self) -> dict[str, Tensor]:
        model = with_prefix("model/", self.model.state_dict())
        return model | with_prefix("optimiser/", self.ppo.optimiser.state())

    def _restore(self, snapshot: Mapping[str, Tensor]) -> None:
        snapshot = upgraded(snapshot)
        self.model.load_state_dict(without_prefix("model/", snapshot))
        self.ppo.optimiser.load_state(without_prefix("optimiser/", snapshot))


def _new_model(
    kind: type[Network], batch: EnvBatch, settings: Any, training: TrainingSettings, seed: int
) -> Model:
    spec = spec_for(batch.inputs, settings, training.hidden, seed)
    network = kind(spec).to(training.device)
    trial = check_network(network, torch.device(training.device))
    critic = None
    if training.algorithm == "mappo":
        n_features = trial.features.shape[-1]
        n_state_inputs = state_inputs_for(batch.env).length
        critic = CentralCritic(n_features, n_state_inputs, training.hidden, spec.generator)
    distribution = distribution_for(batch.inputs.action_space)
    return Model(network, distribution, critic, training.precision).to(training.device)
