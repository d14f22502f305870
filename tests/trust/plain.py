"""The world of trust and its listeners, written out slowly in the torus's own coordinates."""

import numpy as np

from tests import literal
from tests.forage.plain import STAY, Forage, offset

TRUST = "FishworldTrust-v0"
SILENCE, OWN_SQUARE = 25, 12


def fish_in(state):
    """[fish, (row, column, last move, word, name)]"""
    return state[3:].reshape(-1, 5).astype(int)


class Trust(Forage):
    def __init__(self, settings, state):
        super().__init__(settings, np.append(state[:3], fish_in(state)[:, :3]))
        self.centres, self.names = {}, fish_in(state)[:, 4]

    def act(self, actions, state):
        """`state` has what is random: a new patch's cell, and the names."""
        moves, side = [move for move, _ in actions], 2 * self.settings.sensor_range + 1
        cells = [
            cell if move == STAY else literal.moved(cell, move, self.shape)
            for cell, move in zip(self.positions, moves, strict=True)
        ]
        squares = (literal.square(cell, self.shape, side // 2) for cell in cells)
        if sum(self.food in square for square in squares) >= self.settings.mouths:
            rewards = self.step(moves, state[:2])
        else:
            self.positions, self.actions, self.is_new, rewards = (
                cells,
                moves,
                False,
                [0] * len(moves),
            )
        self.splash, self.names = False, fish_in(state)[:, 4]
        self.centres = {
            fish: (cells[fish] + side * (np.array(divmod(claim, 5)) - 2)) % self.shape
            for fish, (_, claim) in enumerate(actions)
            if claim != SILENCE and not self.is_new
        }
        return rewards

    def heard(self, listener):
        """The centre of each name's block, in the order of names."""
        signed = {self.names[fish]: at for fish, at in self.centres.items() if fish != listener}
        return dict(sorted(signed.items()))

    def observation(self, viewer):
        rows = np.zeros((len(self.names), 5))
        for name, centre in self.heard(viewer).items():
            down, right = offset(self.positions[viewer], centre, self.shape)
            rows[name] = np.clip([1, -down, right, down, -right], 0, None)
        return np.append(super().observation(viewer), rows)


class Listener:
    def __init__(self, world, fish, doubts):
        self.world, self.fish, self.doubts, self.liars = world, fish, doubts, set()

    def mask(self, centre):
        mask, reach = np.zeros(self.world.shape, bool), self.world.settings.sensor_range
        mask[*np.transpose(literal.square(centre, self.world.shape, reach))] = True
        return mask

    def see(self):
        world = self.world
        if world.is_new:
            self.possible, self.unsensed = np.ones((2, *world.shape), bool)
            self.first_claims, self.checked = {}, set()
        square = self.mask(world.positions[self.fish])
        self.feeds = square[world.food]
        self.unsensed &= ~square
        self.possible &= ~square
        if not self.possible.any():
            self.possible = self.unsensed.copy()
        heard = {name: self.mask(centre) for name, centre in world.heard(self.fish).items()}
        self.first_claims = heard | self.first_claims
        for name, block in self.first_claims.items():
            if name not in self.checked and (self.feeds or not self.unsensed[block].any()):
                self.checked.add(name)
                is_true = self.feeds and block[world.food]
                self.liars = self.liars - {name} if is_true else self.liars | {name}
        for name, block in heard.items():
            if not (self.doubts and name in self.liars) and self.possible[block].any():
                self.possible &= block

    def best_moves(self):
        """By the planner's rule. A fish that takes claims as certain has a flat belief."""
        if self.feeds:
            return [STAY]
        world, scores = self.world, []
        here, reach = world.positions[self.fish], world.settings.sensor_range
        for move in range(4):
            there = literal.moved(here, move, world.shape)
            apart = abs(np.argwhere(self.possible) - there)
            steps = (np.minimum(apart, world.shape - apart) - reach).clip(0).sum(axis=1)
            keeps_course = move == world.actions[self.fish] and not world.is_new
            uncovered = (steps == 0).sum() * (1.25 if keeps_course else 1)
            scores.append(uncovered + (0.25 * 0.58**steps + 4e-4 / (1 + steps) ** 2).sum())
        return np.flatnonzero(scores >= max(scores) * np.float64(1 - 1e-4)).tolist()
