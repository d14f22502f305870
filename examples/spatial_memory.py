"""A recurrent network that learns a map of where the food may be, from plain observations.

It adds three things to the standard learner:

1. It turns what it sees so that the fish faces north, which makes four situations one.
2. It keeps a map that is centred on the fish and shifts with each move. The map is held as the 37
   lowest Fourier coefficients on the torus. What is written in it and read from it is learned.
3. An auxiliary loss makes it predict the way to the food, which `state()` gives in training.

    python examples/spatial_memory.py runs/spatial
    fishworld evaluate runs/spatial --network examples/spatial_memory.py:SpatialMemory
"""

import itertools
import math
import sys

import torch

import fishworld
from fishworld.training import Linear, MinGRU, Network, Output

STEPS = 25_000_000
PREDICTION_WEIGHT = 20.0
DECAY = 0.995
"""The share of the map that is kept at each step."""

WAVES = [k for k in itertools.product(range(-3, 4), repeat=2) if k[0] ** 2 + k[1] ** 2 <= 12]
"""Whole turns down and right across the torus. Reversing this list negates each wave."""
MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]
"""North, east, south and west, as steps down and right."""


def turned_waves(heading):
    """For each wave as a fish with this heading sees it, the same wave's number on the torus."""
    waves = WAVES
    for _ in range(heading):
        waves = [(right, -down) for down, right in waves]  # A quarter turn clockwise.
    return [WAVES.index(wave) for wave in waves]


def turned_inputs(spec, heading):
    """For each input as a fish with this heading sees it, its number among the plain inputs."""
    side = 2 * spec.settings.sensor_range + 1
    order = torch.arange(spec.n_inputs)
    for name in ("food", "neighbours"):
        planes = order[spec.layout[name]].view(-1, side, side)
        planes.copy_(planes.rot90(heading, (1, 2)))
    for name, size in (("neighbours", side**2), ("last_move", 1), ("last_action", 1)):
        by_move = order[spec.layout[name]][: 4 * size]  # These parts begin with the four moves.
        by_move.copy_(by_move.roll(-heading * size))
    return order


class SpatialMemory(Network):
    """For the search, with `inputs="observation"`, which is the default of ippo and mappo."""

    def __init__(self, spec):
        super().__init__(spec)
        width, n_waves, generator = spec.hidden, len(WAVES), spec.generator
        self.memory_size = width + n_waves
        self.encoder = Linear(spec.n_inputs, width, generator, gain=1.4)
        self.write = Linear(width, n_waves, generator, gain=0.2)
        self.read = Linear(n_waves, width, generator, gain=0.6)
        self.min_gru = MinGRU(width, generator)
        self.mixer = Linear(width, width, generator, gain=0.6)
        self.actor = Linear(width, spec.n_logits, generator, gain=0.01)
        self.critic = Linear(width, 1, generator, gain=0.01)
        self.predictor = Linear(width, n_waves, generator, gain=0.6)
        torch.nn.init.ones_(self.write.bias)  # So that, at first, it marks where it has been.

        to_fish = torch.tensor([turned_waves(heading) for heading in range(4)])
        tables = {
            "input_orders": torch.stack([turned_inputs(spec, heading) for heading in range(4)]),
            "move_orders": torch.stack([torch.arange(4).roll(heading) for heading in range(4)]),
            "to_fish": to_fish,
            "to_torus": to_fish.argsort(),
            "moves": torch.tensor(MOVES, dtype=torch.float32),
            "frequencies": 2 * math.pi * torch.tensor(WAVES) / torch.tensor(spec.settings.shape),
        }
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)

    def last_move(self, inputs):
        """One-hot over the four moves, or zeros at the start of an episode."""
        return inputs[..., self.spec.layout["last_move"]][..., :4]

    def headings(self, inputs):
        return self.last_move(inputs).argmax(-1)

    def forward(self, inputs, memory):
        gru_memory, old_map = memory.split([self.spec.hidden, len(WAVES)], dim=-1)
        headings = self.headings(inputs)
        encoded = self.encoder(reordered(inputs, self.input_orders, headings)).relu()

        written = reordered(self.write(encoded).float(), self.to_torus, headings)
        with torch.autocast(inputs.device.type, enabled=False):  # Angles need all their digits.
            maps = self.remember(old_map, written, self.last_move(inputs) @ self.moves)
        seen = torch.tanh(0.15 * reordered(maps, self.to_fish, headings))  # Unbounded, it diverges.
        encoded = (encoded + self.read(seen)).relu()

        memories = self.min_gru(encoded, gru_memory)
        features = encoded + memories
        mixed = self.mixer(features).relu()
        logits = reordered(self.actor(mixed), self.move_orders, headings)
        memory = torch.cat([memories[-1], maps[-1]], dim=-1)
        return Output(logits, self.critic(mixed)[..., 0], features, memory)

    def remember(self, food_map, written, moves):
        """The map after each step: shifted by the fish's move, faded a little, and written on."""
        angles = moves @ self.frequencies.T
        cosines, sines = DECAY * angles.cos(), DECAY * angles.sin()
        maps = []
        for cosine, sine, news in zip(cosines, sines, written, strict=True):
            food_map = news + cosine * food_map - sine * food_map.flip(-1)
            maps.append(food_map)
        return torch.stack(maps)

    def extra_loss(self, batch, output):
        """The error of a prediction of the way to the food, as the waves of a map with one peak."""
        positions = batch.state("positions").unflatten(-1, (-1, 2))
        own_position = positions.take_along_dim(batch.agents[..., None, None], dim=-2)[..., 0, :]
        angles = (batch.state("food")[..., :2] - own_position) @ self.frequencies.T
        truth = reordered(angles.cos() + angles.sin(), self.to_fish, self.headings(batch.inputs))
        return PREDICTION_WEIGHT * (self.predictor(output.features) - truth).square().mean(-1)


def reordered(values, orders, headings):
    """`values` with its last axis in the order that belongs to each [step, agent]'s heading."""
    order = orders.index_select(0, headings.flatten()).view(values.shape)
    return values.gather(-1, order)


if __name__ == "__main__":
    out = sys.argv[1] if sys.argv[1:] else "runs/spatial"
    [run] = fishworld.train(out, algorithm="ippo", network=SpatialMemory, steps=STEPS)
    print(fishworld.evaluate(run, network=SpatialMemory))
