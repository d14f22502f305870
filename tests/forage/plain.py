"""The foraging rules and fish, written out slowly, as independent answers."""

import numpy as np

from tests import literal

FORAGE = "FishworldForage-v0"
STAY = 4


def offset(origin, cell, shape):
    """The shortest way from `origin` to `cell`, with ties north and west."""
    return [
        min(((to - at) % side, (to - at) % side - side), key=lambda way: (abs(way), way))
        for at, to, side in zip(origin, cell, shape, strict=True)
    ]


def towards(down, right):
    if abs(down) >= abs(right):
        return 2 if down > 0 else 0
    return 1 if right > 0 else 3


class Forage:
    def __init__(self, settings, state):
        self.settings, self.shape = settings, settings.shape
        self.food, self.left = tuple(map(int, state[:2])), settings.portions
        self.positions = [(int(row), int(column)) for row, column, _ in state[3:].reshape(-1, 3)]
        self.actions, self.is_new, self.splash = [None] * len(self.positions), True, False

    def square(self, fish):
        return literal.square(self.positions[fish], self.shape, self.settings.sensor_range)

    def step(self, actions, next_cell):
        """Returns the rewards. `next_cell` is where a new patch would lie."""
        self.actions, bites = list(actions), np.zeros(len(actions))
        for fish, action in enumerate(actions):
            if action != STAY:
                self.positions[fish] = literal.moved(self.positions[fish], action, self.shape)
            if self.food in self.square(fish):
                bites[fish] = 2 if action == STAY else 1
        self.is_new = bites.sum() >= self.left
        self.splash = 2 in bites and not self.is_new
        if self.is_new:
            bites *= self.left / bites.sum()
            self.food, self.left = tuple(map(int, next_cell)), self.settings.portions
        else:
            self.left -= bites.sum()
        shared = self.settings.shared_reward
        return (1 - shared) * bites + shared * bites.mean()

    def observation(self, viewer):
        cells = self.square(viewer)
        planes = np.zeros((6, len(cells)))
        planes[0] = [np.ceil(self.left) * (cell == self.food) for cell in cells]
        for fish, (cell, action) in enumerate(zip(self.positions, self.actions, strict=True)):
            if fish != viewer and cell in cells:
                planes[1 + (STAY if action is None else action), cells.index(cell)] += 1
        own = self.actions[viewer]
        flags = [*(own == move for move in range(4)), self.is_new, own == STAY]
        down, right = offset(self.positions[viewer], self.food, self.shape)
        splash = np.array([-down, right, down, -right]) * (self.splash and own == STAY)
        return np.concatenate([planes.ravel(), flags, splash]).clip(0, 255)
