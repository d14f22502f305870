"""PPO for fish, on one flat buffer that holds a frame for each step of each searching fish.

Torch runs the network, and `ppo_kernels` does the rest.
The actor and the critic share their hidden layers, and gradients are not clipped.
"""

import functools
import itertools
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback

from fishworld.baselines.learned.network import choices_in
from fishworld.checks import fits_in_memory
from fishworld.protocols import RESTART
from fishworld.training import ppo_kernels
from fishworld.training.fast_network import FastNetwork, Trunk
from fishworld.training.ppo_kernels import FRAME, Singles, Whole
from fishworld.training.school import SchoolVecEnv, TrainingSchool
from fishworld.training.settings import TrainingSettings

HORIZON = 16
"""A batch has about this many frames for each fish."""
_ROUND_ROWS = 64
"""Torch prepares bfloat16 code for each new shape, so few shapes must occur."""
_NO_SCENE = -1
_LOSSES = "policy_gradient_loss", "value_loss", "entropy_loss"


def _share_values(school: TrainingSchool, rows: Whole, values: Singles) -> None:
    """Blend each fish's value with its world's mean, as its reward is: value decomposition.

    A lone critic sees a little of what earns a shared reward. So a move that only shows it more,
    such as staying to see a splash, would be credited with what the others earn anyway.
    """
    if share := getattr(school.env.settings, "shared_reward", 0):
        worlds = rows // school.env.n_agents
        means = np.bincount(worlds, values)[worlds] / np.bincount(worlds)[worlds]
        values += share * (means - values)


class FastPPO(PPO):
    """It steps the schools beneath its `VecEnv`, with all of their worlds running."""

    def __init__(self, env: SchoolVecEnv, training: TrainingSettings) -> None:
        network = {
            "features_extractor_class": Trunk,
            "features_extractor_kwargs": {"hidden": training.hidden},
            "net_arch": [],
            "optimizer_kwargs": {"fused": True, "betas": (0.9, 0.99), "eps": 1e-6},
        }
        # Stable-Baselines3's own buffer stays unused, so it is made tiny.
        super().__init__(
            "MlpPolicy",
            env,
            n_steps=2,
            batch_size=2,
            vf_coef=2,
            policy_kwargs=network,
            device=training.device,
        )
        self.gamma, self.gae_lambda = training.gamma, training.gae_lambda
        self.policy.value_net.weight.data *= 0.01
        self.schools, self._training = env.schools, training
        *self._firsts, n_fish = itertools.accumulate(
            (each.n_rows for each in env.schools), initial=0
        )
        width = env.schools[0].features.length
        self.n_epochs, self.batch_size = training.epochs, min(training.minibatch, HORIZON * n_fish)
        self.n_frames = round(HORIZON * n_fish / self.batch_size) * self.batch_size

        counts = choices_in(self.action_space)
        self._edges = np.cumsum([0, *counts])
        room = self.n_frames + 2 * n_fish + _ROUND_ROWS
        fits_in_memory(f"the experience of {n_fish:,} fish", 8 * room * (width + training.hidden))
        self.frames, self.actions = np.zeros(room, FRAME), np.zeros((room, len(counts)), np.int64)
        precision = getattr(torch, training.precision)
        self.inputs = torch.zeros(room, width, dtype=precision, device=self.device)
        # The frames up to `n_stepped` have their reward. Those up to `n_chosen` have their action.
        self.n_stepped = self.n_chosen = self._n_scenes = 0
        # With a shared reward, a fish that is no longer active is still paid.
        self._unfinished = [np.zeros(school.n_rows, np.bool_) for school in env.schools]

    @functools.cached_property
    def _network(self) -> FastNetwork:
        return FastNetwork(self.policy, self.inputs.dtype, muon=self._training.muon_rate > 0)

    @torch.no_grad()
    def collect_rollouts(self, env: Any, callback: BaseCallback, *unused: Any, **also: Any) -> bool:
        callback.on_rollout_start()
        self._network.round_weights()
        self._rng = np.random.default_rng(int(torch.randint(2**62, ())))
        if self.num_timesteps:  # The last batch's spare frames begin this one.
            spare = slice(self.n_frames, self.n_chosen)
            self.n_stepped -= self.n_frames
            self.n_chosen -= self.n_frames
            kept = slice(self.n_chosen)
            self.frames[kept], self.actions[kept] = self.frames[spare], self.actions[spare]
            self.inputs[kept] = self.inputs[spare].clone()
        else:
            for school in self.schools:
                school.begin(np.arange(school.env.n_envs))
            self._choose()
        while self.n_stepped < self.n_frames:
            self._step()
            self._choose()
        self._estimate_advantages()
        self.num_timesteps += self.n_frames
        goes_on = callback.on_step()
        callback.on_rollout_end()
        return goes_on

    def _show(self, school: TrainingSchool, rows: Whole, start: int) -> slice:
        """Put these fish's inputs in the buffer, and return their place."""
        place = slice(start, start + len(rows))
        self.inputs[place] = torch.from_numpy(school.look(rows))
        return place

    def _judge(self, place: slice) -> Singles:
        """The network's outputs for the inputs in this place."""
        count = place.stop - place.start
        inputs = self.inputs[place.start : place.stop + -count % _ROUND_ROWS]
        return self._network.outputs(inputs).numpy().T[:count]

    def _choose(self) -> None:
        """Add a frame, with an action, for each active fish."""
        self._rows = []
        for school, first, unfinished in zip(
            self.schools, self._firsts, self._unfinished, strict=True
        ):
            rows = np.flatnonzero(school.env.active().ravel() | unfinished)
            frames = self.frames[self._show(school, rows, self.n_chosen)]
            frames["row"], frames["scene"] = first + rows, _NO_SCENE
            if school.training.informing:
                frames["scene"] = self._n_scenes + rows // school.env.n_agents
                frames["place"] = school.log.places[rows]
                frames["knowledge"] = school.log.knowledge(rows)
                self._n_scenes += school.env.n_envs
            self._rows.append(rows)
            self.n_chosen += len(rows)
        new = slice(self.n_stepped, self.n_chosen)
        frames, actions = self.frames[new], self.actions[new]
        uniforms = self._rng.random(actions.shape, np.float32)
        work = np.empty(self._edges[-1], np.float32)
        ppo_kernels.sample(self._judge(new), self._edges, uniforms, work, frames, actions)
        for school, rows in zip(self.schools, self._rows, strict=True):
            _share_values(school, rows, frames["value"][: len(rows)])
            frames = frames[len(rows) :]

    def _step(self) -> None:
        for school, rows, unfinished in zip(
            self.schools, self._rows, self._unfinished, strict=True
        ):
            new = slice(self.n_stepped, self.n_stepped + len(rows))
            frames, actions = self.frames[new], self.actions[new]
            rewards, terminated, truncated = school.step(rows, actions, RESTART)
            if correction := school.training.luck_correction:
                # Whether a move finds the food is mostly luck, and the map knows the odds.
                luck = terminated - school.features.maps.records["chances"][rows, actions[:, 0]]
                rewards += correction * self.gamma * luck * frames["value"]
            if truncated.any():
                last = self._judge(self._show(school, rows[truncated], self.n_chosen))
                values = last[:, self._edges[-1]]
                _share_values(school, rows[truncated], values)
                rewards[truncated] += self.gamma * values
            ended = terminated | truncated
            frames["reward"], frames["ended"], unfinished[rows] = rewards, ended, ~ended
            self.n_stepped = new.stop

    def _estimate_advantages(self) -> None:
        frames, sizes = self.frames[: self.n_chosen], [school.n_rows for school in self.schools]
        later = np.zeros((sum(sizes), 2), np.float32)
        ppo_kernels.estimate_advantages(frames, self.n_stepped, self.gamma, self.gae_lambda, later)
        pays = [school.training.informing * school.reward_scale for school in self.schools]
        if any(pays):
            toruses = np.array([school.features.layout.torus for school in self.schools])
            by_fish = toruses.repeat(sizes, axis=0), np.array(pays, np.float32).repeat(sizes)
            learned = np.empty(len(frames), np.float32)
            ppo_kernels.pay_for_informing(frames, self.n_stepped, *by_fish, later, learned)

    def train(self) -> None:
        """A minibatch is a slice of the buffer: a few steps of many different worlds."""
        self._update_learning_rate(self.policy.optimizer)
        weighting = self.clip_range(1), float(self.ent_coef), float(self.vf_coef)  # type: ignore[operator]
        muon_rate = self._training.muon_rate * self.lr_schedule(1) / self._training.learning_rate
        losses = np.zeros(len(_LOSSES))
        for _ in range(self.n_epochs):
            for number in self._rng.permutation(self.n_frames // self.batch_size).tolist():
                part = slice(number * self.batch_size, (number + 1) * self.batch_size)
                outputs = self._network.outputs(self.inputs[part])
                gradient = np.empty(outputs.shape, np.float32)
                batch = self._edges, self.frames[part], self.actions[part], *weighting
                ppo_kernels.loss_gradient(outputs.detach().numpy().T, *batch, gradient.T, losses)
                self._network.learn(outputs, torch.from_numpy(gradient), muon_rate)
        for name, total in zip(_LOSSES, losses, strict=True):
            self.logger.record(f"train/{name}", total / (self.n_epochs * self.n_frames))
