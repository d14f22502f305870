"""Playing the current policy in the training environments, to fill a `Rollout`."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from fishworld.checks import fits_in_memory
from fishworld.kernels.streams import environment_streams
from fishworld.training.central_critic import state_inputs_for
from fishworld.training.env_batch import EnvBatch, Float32Array, Rows
from fishworld.training.model import Model
from fishworld.training.network import overrides
from fishworld.training.rollout import Rollout
from fishworld.training.settings import TrainingSettings
from fishworld.training.shaping import Informing, luck, shared_values

_ROUND_ROWS = 64
"""Torch prepares code for each new shape of a large product, so few shapes should occur."""


class Collector:
    """Episodes run on from one rollout to the next. So do the agents' inputs and memories.

    With `vary` there are several batches of instances, whose agents stand side by side.
    """

    def __init__(
        self,
        batches: Sequence[EnvBatch],
        model: Model,
        training: TrainingSettings,
        reward_scale: float,
        seed: int,
    ) -> None:
        self._model = model
        self._training = training
        self._reward_scale = reward_scale
        self._generator = torch.Generator().manual_seed(seed)
        self._keeps_states = any(
            overrides(model.network, method) for method in ("extra_loss", "extra_reward")
        )
        self._groups: list[_Group] = []
        n_agents = n_instances = 0
        for batch in batches:
            self._groups.append(_Group(batch, n_agents, n_instances))
            n_agents += batch.n_rows
            n_instances += batch.env.n_envs
        streams = environment_streams(seed, n_instances)
        for group in self._groups:
            env = group.batch.env
            env.seed(np.ones(env.n_envs, np.bool_), streams[group.instances])

        self.rollout = self._new_rollout(n_agents, n_instances)
        self._memory = np.zeros((n_agents, model.network.memory_size), np.float32)
        self.n_steps = 0
        self.longest_episode = 0
        """In steps, counting those that are still going on."""
        self._observe(step=-1, may_begin=True)  # As if it were the end of an earlier rollout.

    def _new_rollout(self, n_agents: int, n_instances: int) -> Rollout:
        training, model = self._training, self._model
        envs = [group.batch.env for group in self._groups]
        n_sequences = math.ceil(training.rollout_steps / training.sequence_length)
        n_steps = n_sequences * training.sequence_length
        n_inputs = model.network.spec.n_inputs
        n_state_inputs = 0 if model.central_critic is None else model.central_critic.n_state_inputs
        state_size = 0
        if self._keeps_states:  # One more entry stays zero, to pad with.
            state_size = 1 + max(math.prod(env.state_space.shape or ()) for env in envs)
        n_numbers = n_inputs + n_state_inputs + state_size + model.network.memory_size
        fits_in_memory(f"the experience of {n_agents:,} agents", 8 * n_steps * n_agents * n_numbers)

        def floats(*shape: int) -> Float32Array:
            return np.zeros(shape, np.float32)

        action_shape = n_steps, n_agents, model.distribution.width
        return Rollout(
            envs,
            training.sequence_length,
            inputs=floats(n_steps + 1, n_agents, n_inputs),
            memories=floats(n_sequences, n_agents, model.network.memory_size),
            actions=torch.zeros(action_shape, dtype=model.distribution.dtype).numpy(),
            log_probabilities=floats(n_steps, n_agents),
            values=floats(n_steps + 1, n_agents),
            own_values=floats(n_steps + 1, n_agents),
            rewards=floats(n_steps, n_agents),
            training_rewards=floats(n_steps, n_agents),
            advantage_bonuses=floats(n_steps, n_agents),
            mask=np.zeros((n_steps, n_agents), np.bool_),
            continues=np.zeros((n_steps, n_agents), np.bool_),
            state_inputs=floats(n_steps + 1, n_agents, n_state_inputs),
            states=floats(n_steps + 1, n_instances, state_size),
        )

    @torch.no_grad()
    def collect(self) -> Rollout:
        """Play the next steps. The result is overwritten by the next call."""
        rollout, length = self.rollout, self._training.sequence_length
        n_steps = len(rollout.mask)
        self._model.eval()
        for array in (rollout.inputs, rollout.state_inputs, rollout.states):
            array[0] = array[-1]
        rollout.mask[:] = rollout.continues[:] = False
        rollout.rewards[:] = rollout.training_rewards[:] = rollout.advantage_bonuses[:] = 0

        for step in range(n_steps):
            if step % length == 0:
                rollout.memories[step // length] = self._memory
            self._choose(step)
            for group in self._groups:
                self._step(step, group)
            self.n_steps += 1
            oldest = min(group.began.min() for group in self._groups)
            self.longest_episode = max(self.longest_episode, int(self.n_steps - oldest))
            self._observe(step + 1, may_begin=(step + 1) % length == 0)
            self._reward_informing(step)
        self._estimate_values(n_steps)
        return rollout

    def _observe(self, step: int, may_begin: bool) -> None:
        """Store what the agents are shown at this step, after beginning any new episodes."""
        for group in self._groups:
            batch = group.batch
            if may_begin and len(idle := np.flatnonzero(~batch.env.running())):
                self._memory[group.agents][batch.begin(idle)] = 0
                group.began[idle] = self.n_steps
            group.rows = np.flatnonzero(batch.unfinished)
            self._store_view(step, group, group.rows)

    def _store_view(self, step: int, group: "_Group", rows: Rows) -> None:
        rollout, env = self.rollout, group.batch.env
        if not len(rows):
            return
        rollout.inputs[step, group.agents][rows] = group.batch.observe(rows)
        if self._keeps_states or group.state_inputs:
            state = env.state().reshape(env.n_envs, -1)
            if self._keeps_states:
                rollout.states[step, group.instances, : state.shape[1]] = state
            if group.state_inputs:
                rollout.state_inputs[step, group.agents][rows] = group.state_inputs(state, rows)

    def _forward(self, step: int, agents: Rows) -> tuple[Tensor, Float32Array, Float32Array]:
        """These agents' logits, their values in units of scaled reward, and their next memories."""
        model, rollout = self._model, self.rollout
        padded = np.resize(agents, len(agents) + -len(agents) % _ROUND_ROWS)
        inputs, memory, state_inputs = (
            torch.from_numpy(array.take(padded, axis=0)).to(self._training.device)
            for array in (rollout.inputs[step], self._memory, rollout.state_inputs[step])
        )
        output = model(inputs[None], memory, state_inputs[None])
        values = model.return_mean + model.return_std * output.values[0]
        real = slice(len(agents))
        logits = output.logits[0, real].cpu()
        return logits, values[real].cpu().numpy(), output.memory[real].cpu().numpy()

    def _estimate_values(self, step: int) -> tuple[Rows, Tensor, Float32Array]:
        """Store the values of the unfinished agents. Returns those, their logits and memories."""
        rollout = self.rollout
        agents = np.concatenate([group.agents.start + group.rows for group in self._groups])
        logits, values, memory = self._forward(step, agents)
        rollout.own_values[step, agents] = values
        for group in self._groups:
            own_values = rollout.own_values[step, group.agents][group.rows]
            shared = shared_values(group.batch, group.rows, own_values)
            rollout.values[step, group.agents][group.rows] = shared
        return agents, logits, memory

    def _choose(self, step: int) -> None:
        """Sample an action for each unfinished agent."""
        if not any(len(group.rows) for group in self._groups):
            return
        rollout = self.rollout
        agents, logits, memory = self._estimate_values(step)
        self._memory[agents] = memory
        actions, log_probabilities = self._model.distribution.sample(logits, self._generator)
        rollout.actions[step, agents] = actions.numpy()
        rollout.log_probabilities[step, agents] = log_probabilities.numpy()
        rollout.mask[step, agents] = True

    def _step(self, step: int, group: "_Group") -> None:
        """Take the chosen actions in one batch, and store their rewards."""
        rollout, batch, rows = self.rollout, group.batch, group.rows
        if not len(rows):
            return
        agents, gamma = group.agents.start + rows, self._training.gamma
        if group.informing:
            group.informing.before_step(rows)
        actions = rollout.actions[step, agents]
        outcome = batch.step(rows, actions)

        rewards = self._reward_scale * (outcome.rewards - outcome.turn_costs)
        if weight := batch.training.luck_correction:
            surprise = luck(batch, rows, actions[:, 0], outcome.terminated)
            rewards += weight * gamma * surprise * rollout.values[step, agents]
        if len(timed_out := rows[outcome.truncated]):  # These could have gone on to earn more.
            self._store_view(step + 1, group, timed_out)
            _, last_values, _ = self._forward(step + 1, group.agents.start + timed_out)
            rewards[outcome.truncated] += gamma * shared_values(batch, timed_out, last_values)
        rollout.rewards[step, agents] = outcome.rewards
        rollout.training_rewards[step, agents] = rewards
        rollout.continues[step, agents] = batch.unfinished[rows]

    def _reward_informing(self, step: int) -> None:
        rollout = self.rollout
        for group in self._groups:
            if group.informing:
                here = step, group.agents
                bits = group.informing.bits(rollout.mask[here], rollout.continues[here])
                reward_per_bit = self._reward_scale * group.batch.training.informing
                rollout.advantage_bonuses[here] = reward_per_bit * bits


class _Group:
    """One batch of instances, and its place among all the agents and instances of a rollout."""

    def __init__(self, batch: EnvBatch, first_agent: int, first_instance: int) -> None:
        self.batch = batch
        self.agents = slice(first_agent, first_agent + batch.n_rows)
        self.instances = slice(first_instance, first_instance + batch.env.n_envs)
        self.rows = np.zeros(0, np.int64)
        """Its unfinished agents."""
        self.began = np.zeros(batch.env.n_envs, np.int64)
        """[instance]: the step at which its episode began."""
        is_mappo = batch.training.algorithm == "mappo"
        self.state_inputs = state_inputs_for(batch.env) if is_mappo else None
        self.informing = Informing(batch) if batch.training.informing else None
