"""One-shot games with known equilibria, written as a user would write them."""

from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

import fishworld


def hawk_dove(action, others):
    """A prize of 2 and a fight that costs 5, against each other agent."""
    hawks = others[0] / others.sum()
    return 2 - 3.5 * hawks if action == 0 else 1 - hawks


def rock_paper_scissors(action, others):
    """The wins differ, so that the shares do."""
    return np.array([[0, -1, 3], [2, 0, -1], [-1, 2, 0]])[action] @ others[:3] / others.sum()


def stag_hunt(action, others):
    """A stag earns 4 if more than half of all agents hunt it, and a hare earns 2."""
    return 2.0 if action else 4.0 * (2 * (others[0] + 1) > others.sum() + 1)


def volunteers(action, others):
    """Everyone gets 4 if anyone volunteers, which costs 1."""
    return 3.0 if action == 0 else 4.0 * (others[0] > 0)


def crowding(action, others):
    """Each action is worth less than the one before, and loses value as it is shared."""
    return -0.1 * action - 2 * others[action] / others.sum()


RULES = {
    rule.__name__: rule
    for rule in (hawk_dove, rock_paper_scissors, stag_hunt, volunteers, crowding)
}
N_ACTIONS = 5


@dataclass(frozen=True)
class OneShotSettings(fishworld.Settings):
    rule: str = fishworld.setting("hawk_dove", "the payoffs", choices=tuple(RULES))
    n_players: int = fishworld.setting(2, "how many play", (1, 10_000))
    noise: float = fishworld.setting(0.5, "the spread of a payoff", (0.0, 100.0))
    head_start: float = fishworld.setting(0.0, "what the first agent gets besides", (0.0, 100.0))


class OneShot(fishworld.NumpyEnv):
    sign = 1

    def __init__(self, settings, n_envs):
        seen, actions = spaces.Box(0, 1, (1,)), spaces.Discrete(N_ACTIONS)
        super().__init__(settings, n_envs, seen, actions, n_agents=settings.n_players)

    def _reset(self, env, options):
        pass

    def _step(self, actions, active):
        rule, each = RULES[self.settings.rule], np.eye(N_ACTIONS, dtype=int)
        rewards = np.array([rng.normal(0, self.settings.noise, self.n_agents) for rng in self.rngs])
        rewards[:, 0] += self.settings.head_start
        counts = each[actions].sum(axis=1)
        for profile in set(map(tuple, counts)):
            worlds = (counts == profile).all(axis=1)
            gains = [n and rule(action, profile - each[action]) for action, n in enumerate(profile)]
            rewards[worlds] += np.array(gains)[actions[worlds]]
        return self.sign * rewards, active

    def _observe(self):
        return np.ones((self.n_envs, self.n_agents, 1), np.float32)


class OneShotCosts(OneShot):
    sign = -1


class Always(fishworld.Policy):
    thread_safe = uses_streams = True

    def __init__(self, action):
        self.action = action

    def start(self, settings, n_rows, seed):
        return lambda batch: np.full(n_rows, self.action)


NAMES = list("abcde")
SCRIPTED = {name: Always(action) for action, name in enumerate(NAMES)}
COST = fishworld.RETURN._replace(name="cost", lower_is_better=True)
GAMES = {
    "OneShot-v0": fishworld.Game(OneShotSettings, OneShot, SCRIPTED),
    "OneShotCosts-v0": fishworld.Game(OneShotSettings, OneShotCosts, SCRIPTED, COST),
}
