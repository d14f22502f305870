"""The talk world's rules as the manual states them, with whole arrays and no running totals."""

import numpy as np

from tests import literal

SILENCE = 25


def block(cell, topic, shape, sensor_range):
    side, mask = 2 * sensor_range + 1, np.zeros(shape, bool)
    centre = cell[0] + (topic // 5 - 2) * side, cell[1] + (topic % 5 - 2) * side
    mask[tuple(zip(*literal.square(centre, shape, sensor_range), strict=True))] = True
    return mask


def byte(share):
    return round(255 * share) if share in (0, 1) else int(np.clip(round(255 * share**0.5), 1, 254))


def byte_of(belief, mask):
    if not belief[~mask].any():
        return 255
    return byte(min(belief[mask].sum(), 0.999999))


class World(literal.World):
    def __init__(self, shape, sensor_range, food, positions, trust=1.0, last_word=True):
        super().__init__(shape, sensor_range, food, positions)
        self.trust, self.last_word = trust, last_word
        self.flat = (2 * sensor_range + 1) ** 2 / np.prod(shape)
        self.beliefs = np.ones((len(positions), *shape))
        self.unsensed = np.ones(self.beliefs.shape, bool)
        self.n_used = self.n_restarts = self.n_drowned = 0
        self._talk(dict.fromkeys(range(len(positions)), (SILENCE, 0)))

    def step(self, actions):
        speech = {fish: (*action[1:], 0)[:2] for fish, action in actions.items()}
        speech = {fish: words for fish, words in speech.items() if not self.found(fish)}
        super().step({fish: action[0] for fish, action in actions.items()})
        self._talk(speech)

    def _block(self, fish, topic):
        return block(self.positions[fish], topic, self.shape, self.sensor_range)

    def _talk(self, speech):
        self.said = {}
        for fish, (topic, voice) in speech.items():
            self._sense(fish)
            if self.found(fish):
                self.said |= {fish: (12, 255)} if self.last_word else {}
            elif topic != SILENCE:
                truth = byte_of(self.beliefs[fish], self._block(fish, topic))
                self.said[fish] = topic, (truth, 0, 255)[voice]
        for fish in speech:
            for speaker, topic, value in filter(None, self.heard(fish)):
                self._use(self.beliefs[fish], self._block(speaker, topic), value)

    def _sense(self, fish):
        belief, square = self.beliefs[fish], self._block(fish, 12)
        belief[square] = self.unsensed[fish][square] = 0
        if self.found(fish):
            belief[:], belief[self.food] = 0, 1
        elif not belief.any():
            belief[:] = self.unsensed[fish]
            self.n_restarts += 1
        belief /= belief.sum()

    def heard(self, listener):
        """(speaker, topic, value) or None, for each cell of the listener's square."""
        heard = []
        for cell in literal.square(self.positions[listener], self.shape, self.sensor_range):
            there = [
                (abs(value - byte(self.flat)), value, topic, fish)
                for fish, (topic, value) in self.said.items()
                if fish != listener and self.positions[fish] == cell
            ]
            self.n_drowned += len(there) > 1
            heard.append(max(there)[:0:-1] if there else None)
        return heard

    def _use(self, belief, mask, value):
        told = self.trust * (value / 255) ** 2 + (1 - self.trust) * self.flat
        inside, outside, flat = belief[mask].sum(), belief[~mask].sum(), byte(self.flat)
        if inside and outside and abs(byte(told) - flat) > abs(byte_of(belief, mask) - flat):
            belief *= np.where(mask, told / inside, (1 - told) / outside)
            self.n_used += 1

    def observation(self, viewer):
        heard = [(each[1] + 1, each[2]) if each else (0, 0) for each in self.heard(viewer)]
        return np.append(super().observation(viewer), np.transpose(heard))
