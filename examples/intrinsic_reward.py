"""A network of your own: a GRU, with a reward for novelty by random network distillation.

python examples/intrinsic_reward.py runs/curious
fishworld evaluate runs/curious --network examples/intrinsic_reward.py:CuriousGRU
"""

import sys

from torch import nn

import fishworld
from fishworld.training import Network, Output

STEPS = 2_000_000
CURIOSITY = 0.5


class CuriousGRU(Network):
    def __init__(self, spec):
        super().__init__(spec)
        self.memory_size = spec.hidden
        self.encoder = nn.Sequential(nn.Linear(spec.n_inputs, spec.hidden), nn.ReLU())
        self.gru = nn.GRU(spec.hidden, spec.hidden)
        self.actor = nn.Linear(spec.hidden, spec.n_logits)
        self.critic = nn.Linear(spec.hidden, 1)
        self.target = nn.Linear(spec.n_inputs, 16).requires_grad_(False)
        self.predictor = nn.Linear(spec.n_inputs, 16)

    def forward(self, inputs, memory):
        features, memory = self.gru(self.encoder(inputs), memory[None])
        return Output(self.actor(features), self.critic(features)[..., 0], features, memory[0])

    def novelty(self, inputs):
        """The predictor learns to imitate a random layer, and errs most on rare inputs."""
        return (self.predictor(inputs) - self.target(inputs).tanh()).square().sum(-1)

    def extra_reward(self, batch, output):
        return CURIOSITY * self.novelty(batch.next_inputs)

    def extra_loss(self, batch, output):
        return self.novelty(batch.next_inputs)


if __name__ == "__main__":
    out = sys.argv[1] if sys.argv[1:] else "runs/curious"
    [run] = fishworld.train(out, algorithm="ippo", network=CuriousGRU, steps=STEPS)
    print(fishworld.evaluate(run, network=CuriousGRU))
