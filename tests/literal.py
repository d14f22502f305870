"""The rules and the paper's formulas, written out slowly, as independent answers."""

import numpy as np

STEPS = [(-1, 0), (0, 1), (1, 0), (0, -1)]
NONE = 4


def square(cell, shape, sensor_range):
    span = range(-sensor_range, sensor_range + 1)
    return [((cell[0] + dr) % shape[0], (cell[1] + dc) % shape[1]) for dr in span for dc in span]


def moved(cell, move, shape):
    return (cell[0] + STEPS[move][0]) % shape[0], (cell[1] + STEPS[move][1]) % shape[1]


class World:
    def __init__(self, shape, sensor_range, food, positions):
        self.shape, self.sensor_range, self.food = shape, sensor_range, tuple(food)
        self.positions = [tuple(cell) for cell in positions]
        self.moves = [NONE] * len(positions)

    def found(self, fish):
        return self.food in square(self.positions[fish], self.shape, self.sensor_range)

    def step(self, actions):
        for fish, move in actions.items():
            if not self.found(fish):
                self.positions[fish] = moved(self.positions[fish], move, self.shape)
                self.moves[fish] = move

    def observation(self, viewer):
        cells = square(self.positions[viewer], self.shape, self.sensor_range)
        planes = np.zeros((6, len(cells)), int)
        planes[0] = [cell == self.food for cell in cells]
        for fish, cell in enumerate(self.positions):
            if fish != viewer and cell in cells and not self.found(fish):
                planes[1 + self.moves[fish], cells.index(cell)] += 1
        return np.append(np.minimum(planes, 255), np.arange(5) == self.moves[viewer])


def entropy(belief):
    mass = belief[belief > 0]
    return -(mass * np.log(mass)).sum()


def expected_fall_in_entropy(belief, cell, sensor_range):
    """Eq. 9: over every outcome of sensing at `cell`, the entropy before minus that after."""
    missed = belief.copy()
    for sensed in square(cell, belief.shape, sensor_range):
        missed[sensed] = 0
    # Each outcome that finds the food leaves no entropy.
    after = missed.sum() * entropy(missed / missed.sum()) if missed.any() else 0
    return entropy(belief) - after


def best_moves(belief, cell, sensor_range, tolerance=1e-9):
    gains = [
        expected_fall_in_entropy(belief, moved(cell, move, belief.shape), sensor_range)
        for move in range(4)
    ]
    return [move for move in range(4) if gains[move] >= max(gains) * (1 - tolerance) - 1e-12]
