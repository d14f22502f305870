"""The rules and the paper's formulas, written out slowly, as independent answers."""

import collections
import itertools
import math
from types import MappingProxyType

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


def offset(origin, cell, shape):
    return [
        (b - a + side // 2) % side - side // 2
        for a, b, side in zip(origin, cell, shape, strict=True)
    ]


def moves_to_sense(origin, cell, shape, sensor_range):
    return sum(max(abs(part) - sensor_range, 0) for part in offset(origin, cell, shape))


def lookahead_moves(seen, cell, shape, sensor_range):
    """The first moves of the best paths of three, where a cell uncovered later is worth half.

    Empty if no path uncovers anything.
    """
    worth = [0.0] * 4
    for path in itertools.product(range(4), repeat=3):
        if all(second != (first + 2) % 4 for first, second in itertools.pairwise(path)):
            known, here, total = set(seen), cell, 0.0
            for depth, move in enumerate(path):
                here = moved(here, move, shape)
                uncovered = set(square(here, shape, sensor_range)) - known
                known, total = known | uncovered, total + len(uncovered) / 2**depth
            worth[path[0]] = max(worth[path[0]], total)
    return [move for move in range(4) if worth[move] == max(worth) > 0]


class PlannerBelief:
    """What the planner believes among few neighbours and no decoys, in the world's own frame."""

    DOUBT = 1e-4
    TURNS = (0.7, 0.14, 0.02, 0.14)
    # How a move weighs for food that it approached, that lies in its wake, and on its flank.
    CUES = MappingProxyType(
        {
            "newcomer": (0.4, -1.8, 0.55),
            "kept course": (0.18, -0.1, 0),
            "turned": (0.45, -0.5, -0.3),
        }
    )

    def __init__(self, shape, sensor_range):
        self.shape, self.sensor_range = shape, sensor_range
        self.cells, self.earlier = np.ones(shape), []
        self.events = collections.Counter()

    def see(self, cell, neighbours):
        """The fish is on `cell`, and sees each (cell, last move) of `neighbours`."""
        in_view = square(cell, self.shape, self.sensor_range)
        for sensed in in_view:
            self.cells[sensed] = 0
        for where, move in sorted(neighbours, key=lambda each: (each[1], in_view.index(each[0]))):
            kind = self._recognise(where, move)
            self.events[kind] += 1
            for food in np.ndindex(self.shape):
                self.cells[food] *= self._likelihood(where, move, kind, food)
        for where, heading in set(self.earlier):
            self._disappeared(where, heading, in_view)
        self.cells /= self.cells.sum()
        self.earlier = list(neighbours)

    def _recognise(self, where, move):
        if move == NONE:
            return "standing"
        origin = moved(where, (move + 2) % 4, self.shape)
        for heading in [move, (move + 1) % 4, (move + 2) % 4, (move + 3) % 4, NONE]:
            if (origin, heading) in self.earlier:
                self.earlier.remove((origin, heading))
                return "kept course" if heading in (move, NONE) else "turned"
        return "newcomer"

    def _likelihood(self, where, move, kind, food):
        now = moves_to_sense(where, food, self.shape, self.sensor_range)
        if kind == "standing":
            return 1 if now else self.DOUBT
        origin = moved(where, (move + 2) % 4, self.shape)
        before = moves_to_sense(origin, food, self.shape, self.sensor_range)
        if (now == 0 or before == 0) if kind == "newcomer" else (now == 0 and before > 0):
            return self.DOUBT
        (down, right), (row_step, column_step) = offset(where, food, self.shape), STEPS[move]
        ahead, aside = down * row_step + right * column_step, right if row_step else down
        approached, wake, flank = self.CUES[kind]
        return math.exp(
            (approached * (before - now) + flank * (abs(ahead) <= self.sensor_range))
            * math.exp(-now / 5)
            + wake * (ahead < 0 and abs(aside) <= self.sensor_range) * math.exp(-now / 3.2)
        )

    def _disappeared(self, where, heading, in_view):
        """It swam out of view, or else found the food among the cells that its move uncovered."""
        chances = [0.25 if heading == NONE else self.TURNS[(m - heading) % 4] for m in range(4)]
        targets = [moved(where, move, self.shape) for move in range(4)]
        left = sum(c for c, target in zip(chances, targets, strict=True) if target not in in_view)
        known = set(square(where, self.shape, self.sensor_range))
        for chance, target in zip(chances, targets, strict=True):
            if target in in_view:
                self.events["disappeared"] += 1
                for food in set(square(target, self.shape, self.sensor_range)) - known:
                    self.cells[food] *= 1 + chance / (left + self.DOUBT)
