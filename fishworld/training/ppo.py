"""Proximal policy optimisation (Schulman et al. 2017), for `ppo`, `ippo` and `mappo` alike.

The three differ only in the model that is passed in, and in the inputs that it is shown.
"""

import collections
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fishworld.errors import BadValueError
from fishworld.training.collector import Collector
from fishworld.training.communication import encouragement, signalling_loss, words_are_claims
from fishworld.training.model import Model
from fishworld.training.network import overrides
from fishworld.training.optimiser import Optimiser
from fishworld.training.rollout import Experience, Rollout
from fishworld.training.settings import TrainingSettings

_RAMP = 0.05
"""After a warm-up, the learning rates climb back over this share of the run."""


def rate_share(remaining: float, warm_up: float) -> float:
    """The share of the learning rates to use, with `remaining` of the run to go.

    A warm-up leaves the critic with the values of an easier task. At the full rates, correcting
    those can wreck the policy that shares its layers.
    """
    since_warm_up = (1 - warm_up) - remaining
    if not warm_up or since_warm_up < 0:
        return remaining
    return remaining * float(np.interp(since_warm_up, (0, _RAMP), (0.05, 1)))


def estimate_advantages(rollout: Rollout, gamma: float, gae_lambda: float) -> NDArray[np.float32]:
    """[step, agent]: generalised advantage estimation (Schulman et al. 2016)."""
    advantages = np.zeros_like(rollout.values)
    for step in reversed(range(len(rollout.mask))):
        ahead = rollout.values[step + 1] + gae_lambda * advantages[step + 1]
        future = np.where(rollout.continues[step], gamma * ahead, 0)
        advantage = rollout.training_rewards[step] + future - rollout.values[step]
        advantages[step] = np.where(rollout.mask[step], advantage, 0)
    return advantages[:-1]


class PPO:
    """Each `iterate` plays one rollout and learns from it."""

    def __init__(
        self,
        model: Model,
        collector: Collector,
        training: TrainingSettings,
        reward_scale: float,
        seed: int,
    ) -> None:
        self.model = model
        self.collector = collector
        self.training = training
        self.optimiser = Optimiser(dict(model.named_parameters()), muon=training.muon_rate > 0)
        self._reward_scale = reward_scale
        self._rng = np.random.default_rng(seed)

    def iterate(self, remaining: float) -> tuple[int, dict[str, float]]:
        """Returns the number of agent steps, and what to log.

        The learning rates and the entropy bonus fall with `remaining`, the share of the run to go.
        """
        training = self.training
        rollout = self.collector.collect()
        logs = self.add_extra_rewards(rollout)

        advantages = estimate_advantages(rollout, training.gamma, training.gae_lambda)
        returns = advantages + rollout.own_values[:-1]
        advantages += rollout.advantage_bonuses
        if training.normalise_values:
            real_returns = returns[rollout.mask]
            self.model.follow_returns(float(real_returns.mean()), float(real_returns.std()))
        targets = returns - np.float32(self.model.return_mean.item())
        targets /= self.model.return_std.item()

        self.model.train()
        history = collections.defaultdict(list)
        for _ in range(training.epochs):
            for sequences in rollout.minibatches(training.minibatch, self._rng):
                batch = Experience(rollout, sequences, training.device)
                loss, terms = self.loss(rollout, batch, advantages, targets, remaining)
                self.descend(loss, remaining)
                for name, term in terms.items():
                    history[name].append(term.detach())
        logs |= {name: torch.stack(terms).mean().item() for name, terms in history.items()}
        self.check_finite(logs)
        return int(rollout.mask.sum()), {f"train/{name}": value for name, value in logs.items()}

    @torch.no_grad()
    def add_extra_rewards(self, rollout: Rollout) -> dict[str, float]:
        """Add the network's own rewards, if it has any, to those that it learns from."""
        if not overrides(self.model.network, "extra_reward"):
            return {}
        batch = Experience(rollout, rollout.sequences(), self.training.device)
        output = self.model(batch.inputs, batch.memory, batch.take(rollout.state_inputs))
        rewards = self.model.network.extra_reward(batch, output)
        if rewards is None:
            return {}
        self.check_shape("extra_reward", rewards, [batch.mask.shape])
        rewards = torch.where(batch.mask, rewards, 0.0)
        batch.add_to(rollout.training_rewards, self._reward_scale * rewards)
        logs = {"extra_reward": (rewards.sum() / batch.mask.sum()).item()}
        self.check_finite(logs)
        return logs

    def loss(
        self,
        rollout: Rollout,
        batch: Experience,
        advantages: NDArray[np.float32],
        targets: NDArray[np.float32],
        remaining: float,
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """PPO's loss on one minibatch, and its terms by name."""
        training, model = self.training, self.model
        weights = batch.mask / batch.mask.sum()

        def mean(values: Tensor) -> Tensor:
            """Over the steps that agents really took."""
            return (weights * values).sum()

        output = model(batch.inputs, batch.memory, batch.take(rollout.state_inputs))
        log_probability, entropies = model.distribution.evaluate(output.logits, batch.actions)

        advantage = batch.take(advantages)
        advantage = advantage - mean(advantage)
        advantage = advantage / (mean(advantage.square()).sqrt() + 1e-8)
        log_ratio = (log_probability - batch.take(rollout.log_probabilities)) * batch.mask
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - training.clip_range, 1 + training.clip_range)
        terms = {
            "policy_gradient_loss": -mean(torch.min(ratio * advantage, clipped * advantage)),
            "value_loss": mean((output.values - batch.take(targets)).square()),
        }
        loss = terms["policy_gradient_loss"] + training.value_weight * terms["value_loss"]

        if training.signalling:  # Words get this in place of the entropy bonus.
            distribution: Any = model.distribution
            words = distribution.log_probabilities(output.logits)[1]  # An action's second part.
            are_claims = words_are_claims(rollout.envs[0].settings)
            terms["signalling_loss"] = signalling_loss(words, weights, are_claims)
            loss = loss + training.signalling * encouragement(remaining) * terms["signalling_loss"]
            entropies = entropies[:1]
        terms["entropy_loss"] = -mean(sum(entropies[1:], entropies[0]))
        loss = loss + training.entropy * remaining * terms["entropy_loss"]

        if (extra := model.network.extra_loss(batch, output)) is not None:
            self.check_shape("extra_loss", extra, [batch.mask.shape, torch.Size()])
            terms["extra_loss"] = mean(torch.where(batch.mask, extra, 0.0))
            loss = loss + terms["extra_loss"]
        with torch.no_grad():
            terms["approx_kl"] = mean(ratio - 1 - log_ratio)
        return loss, terms

    def descend(self, loss: Tensor, remaining: float) -> None:
        """One step of the optimiser."""
        training = self.training
        self.model.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        if training.max_grad_norm:
            parameters = self.model.parameters()
            torch.nn.utils.clip_grad_norm_(parameters, training.max_grad_norm, foreach=True)
        share = rate_share(remaining, training.warm_up)
        self.optimiser.step(training.learning_rate * share, training.muon_rate * share)

    def check_shape(self, method: str, result: Any, allowed: list[torch.Size]) -> None:
        shape = result.shape if isinstance(result, Tensor) else None
        if shape not in allowed:
            found = type(result).__name__ if shape is None else f"shape {tuple(shape)}"
            raise BadValueError(
                f"{type(self.model.network).__name__}.{method} must return a tensor of shape "
                f"[step, agent], here {tuple(allowed[0])}, not {found}"
            )

    def check_finite(self, logs: dict[str, float]) -> None:
        """Stop before a checkpoint is written, so that the last good one stays."""
        name = type(self.model.network).__name__
        are_finite = all(each.isfinite().all() for each in self.model.parameters())
        for method in ("extra_reward", "extra_loss"):
            if not np.isfinite(logs.get(method, 0)):
                raise BadValueError(
                    f"{name}.{method} is not finite; fix it, and resume from the last checkpoint"
                )
        if not (are_finite and np.isfinite(list(logs.values())).all()):
            raise BadValueError(
                f"training diverged: the loss of {name} or its gradient is not finite at "
                f"learning_rate {self.training.learning_rate:g}. The last checkpoint is kept"
            )
