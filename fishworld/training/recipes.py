"""The defaults of training: those of each algorithm, and what an environment changes in them.

No default jumps as a number among the environment's settings changes, so that an ablation compares
environments and not recipes.
"""

import math
from typing import Any

import numpy as np

from fishworld.baselines.learned.inputs import OBSERVATION, own_parts
from fishworld.baselines.learned.map_features import is_map
from fishworld.grid.layout import TAGS
from fishworld.grid.rules import is_usual_search, rules_of
from fishworld.protocols import SEARCH_TIME
from fishworld.settings import Settings
from fishworld.training.communication import has_words, words_are_claims
from fishworld.training.settings import TrainingSettings

Defaults = dict[str, Any]

# Stable-Baselines3's own defaults spend 90% of the time in updates. These use large minibatches.
_USUAL: Defaults = {
    "steps": 5_000_000,
    "n_envs": 512,
    "rollout_steps": 64,
    "minibatch": 2048,
    "epochs": 1,
    "hidden": 64,
    "learning_rate": 2e-3,
    "muon_rate": 0.0,
    "gamma": 0.97,
    "gae_lambda": 0.9,
    "clip_range": 0.2,
    "value_weight": 0.5,
    "entropy": 0.003,
    "max_grad_norm": 0.5,
    "signalling": 0.0,
    "warm_up": 0.0,
    "turn_cost": 0.0,
    "map_rate": 0.12,
    "luck_correction": 0.0,
    "precision": "float32",
}
_OURS: Defaults = {"rollout_steps": 16, "normalise_values": True, "max_grad_norm": 1.0}
_ON_FISH_INPUTS: Defaults = {
    "learning_rate": 4e-3,
    "gae_lambda": 0.8,
    "entropy": 0.002,
    "value_weight": 2.0,
    "normalise_values": False,  # The environment's `reward_scale` suits them already.
    "max_grad_norm": 0.0,
}
_STANDARD_BASELINE: Defaults = {
    "steps": 25_000_000,
    "hidden": 128,
    "learning_rate": 3e-3,
    "muon_rate": 0.01,
    "gae_lambda": 0.8,
    "entropy": 0.01,
}
_OF_STABLE_BASELINES: dict[str, Defaults] = {
    "a2c": {"n_envs": 256},
    "dqn": {
        "steps": 2_000_000,
        "n_envs": 256,
        "minibatch": 512,
        "learning_rate": 1e-3,
        "max_grad_norm": 10.0,
    },
    "recurrent-ppo": {"steps": 1_000_000, "n_envs": 256, "minibatch": 1024},
}
_SELF_PLAY_WITH_WORDS: Defaults = {"signalling": 0.12, "rollout_steps": 64, "gae_lambda": 0.97}
"""A call is answered many steps later, so advantages must look far ahead."""
_WITH_CLAIMS: Defaults = {"signalling": 0.01, "learning_rate": 2e-3}
"""Claims are understood from the start. Hasty speakers settle on ones that are only nearly true."""
SILENT_WARM_UP: Defaults = {"signalling": 0.0, "rollout_steps": 16, "gae_lambda": 0.9}
"""While nobody is heard, short rollouts learn from far fewer steps."""
_WITH_VARY: Defaults = {"n_worlds": 12, "turn_cost": None, "luck_correction": None}
"""What is None here is left to the defaults of each task."""

_SEARCH_STEPS = 1_800_000
_TURN_COST = 0.05
_STEPS_WITH_WORDS = 6_000_000
_STEPS_WITH_CLAIMS = 24_000_000
"""Claims become useful long before they become exactly true."""
_WARM_UP = 0.2
_SEQUENCE_LENGTH = 16
GENTLER_ONCE_TRAINED = 8
"""At the rates that suit a new network, a trained one first loses much of what it knows."""
_FEWEST_UPDATES = 12


def defaults_for(settings: Settings, training: TrainingSettings) -> Defaults:
    """All the defaults but those of `sizes_for`, which depend on these."""
    defaults: Defaults = _USUAL | {"inputs": training.inputs or _usual_inputs(settings, training)}
    if training.is_ours:
        defaults |= _OURS | {"memory": _needs_memory(settings, training)}
    if training.algorithm in ("ippo", "mappo"):
        defaults |= _STANDARD_BASELINE
    elif training.algorithm == "ppo" and defaults["inputs"] in settings.game.inputs:
        defaults |= _ON_FISH_INPUTS | _for_searching(settings, defaults["inputs"])
    defaults |= settings.game.recipe.defaults
    defaults |= _OF_STABLE_BASELINES.get(training.algorithm, {})

    learn_together = training.is_ours and getattr(settings, "n_focal", 1) > 1
    if learn_together and has_words(settings):
        defaults |= _SELF_PLAY_WITH_WORDS
        least_steps = _STEPS_WITH_WORDS
        if words_are_claims(settings):
            defaults |= _WITH_CLAIMS
            least_steps = _STEPS_WITH_CLAIMS
        defaults["steps"] = max(defaults["steps"], least_steps)
    if learn_together and settings.game.recipe.warm_up and not training.init:
        defaults["warm_up"] = _WARM_UP
    if training.vary:
        defaults |= _WITH_VARY
    if training.init:
        for rate in ("learning_rate", "muon_rate", "map_rate"):
            defaults[rate] /= GENTLER_ONCE_TRAINED
    return defaults


def sizes_for(values: Defaults, steps: int, longest_episode: int | None) -> Defaults:
    """The sizes of our PPO's rollouts and minibatches, which grow smoothly with its budget."""
    sequence_length = 1
    if values["memory"] or values.get("network"):
        longest = longest_episode or _SEQUENCE_LENGTH
        n_sequences = math.ceil(longest / _SEQUENCE_LENGTH)
        is_short = n_sequences <= 4  # Then even sequences leave the fewest idle steps.
        sequence_length = math.ceil(longest / n_sequences) if is_short else _SEQUENCE_LENGTH
    growth = math.sqrt(steps / _SEARCH_STEPS)
    n_envs = min(512 * growth, 2048, steps / (_FEWEST_UPDATES * values["rollout_steps"]))
    return {
        "sequence_length": min(sequence_length, values["rollout_steps"]),
        "n_envs": _rounded(n_envs, least=2),
        "minibatch": _rounded(min(512 * growth**1.5, 4096), least=64),
    }


def _rounded(size: float, least: int) -> int:
    """To three binary digits, since round sizes multiply faster."""
    unit = 2 ** max(int(size).bit_length() - 3, 0)
    return max(round(size / unit) * unit, least)


def _usual_inputs(settings: Settings, training: TrainingSettings) -> str | None:
    game = settings.game
    if training.algorithm in ("ippo", "mappo"):
        return OBSERVATION
    if training.algorithm != "ppo":
        return game.recipe.plain_inputs or next(iter(game.inputs), None)
    if training.vary and "tracker" in game.inputs:  # It is told which task it is in.
        return "tracker"
    return next(iter(game.inputs), None)


def _needs_memory(settings: Settings, training: TrainingSettings) -> bool:
    """A fish's map remembers the food, but no input remembers any other part of an observation."""
    if training.algorithm != "ppo" or training.inputs == OBSERVATION or not rules_of(settings):
        return True
    return any(part != TAGS for part in own_parts(settings))


def _for_searching(settings: Any, inputs: str) -> Defaults:
    """The aids that suit a task which ends when the food is found."""
    if settings.game.metric != SEARCH_TIME:
        return {}
    shared_reward = getattr(settings, "shared_reward", 0)
    defaults: Defaults = {"steps": _SEARCH_STEPS, "turn_cost": _TURN_COST * (1 - shared_reward)}
    if is_map(inputs) and is_usual_search(settings) and not shared_reward:
        # In a crowd the map's probabilities are too rough to correct for luck with.
        defaults["luck_correction"] = float(np.interp(settings.n_fish, (10, 40), (1, 0)))
    return defaults
