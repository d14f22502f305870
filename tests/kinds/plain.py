"""The world of unlike fish, written out slowly."""

import numpy as np

from tests import literal


class World(literal.World):
    def __init__(self, shape, sensor_range, food, decoy, positions, n_decoys):
        super().__init__(shape, sensor_range, food, positions)
        self.kinds = [0] * (len(positions) - n_decoys) + [1] * n_decoys
        self.goals = tuple(food), tuple(decoy)

    def found(self, fish):
        sensed = literal.square(self.positions[fish], self.shape, self.sensor_range)
        return self.goals[self.kinds[fish]] in sensed

    def observation(self, viewer):
        self.food = self.goals[self.kinds[viewer]]
        cells = literal.square(self.positions[viewer], self.shape, self.sensor_range)
        tags = np.zeros(len(cells), int)
        for fish, cell in enumerate(self.positions):
            if fish != viewer and cell in cells and not self.found(fish):
                tag = 1 if self.kinds[fish] == self.kinds[viewer] else 2
                tags[cells.index(cell)] = max(tags[cells.index(cell)], tag)
        return np.append(super().observation(viewer), tags)
