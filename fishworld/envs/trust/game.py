"""Foraging with signed claims, as the rest of the package knows it."""

import dataclasses

from fishworld import worlds
from fishworld.baselines.learned.games.trust import INPUTS
from fishworld.baselines.talk.belief import N_TOPICS
from fishworld.baselines.trust.sceptics import CLAIMANTS
from fishworld.envs.talk.truthfulness import is_true
from fishworld.envs.trust import rules
from fishworld.envs.trust.drawing import TrustPlayer, TrustViewer
from fishworld.envs.trust.settings import TrustSettings

TRUST = worlds.variant(
    worlds.FORAGE,
    settings=TrustSettings,
    parts=rules.parts,
    words={"a block from 0 to 24 to claim, or 25 for silence": N_TOPICS + 1},
    word_value=255,  # A claim is certain, like talk's highest value.
    is_true=is_true,
    world_fields=rules.WORLD_FIELDS,
    fish_fields=rules.FISH_FIELDS,
    reset=rules.reset,
    step=rules.step,
    observe=rules.observe,
    checked=False,
    scripted={**CLAIMANTS, "scrounger": None, "peeker": None},  # Those two wait for splashes.
    scenarios="fishworld.envs.trust.scenarios:TRUST_SCENARIOS",
    renderer=TrustViewer,
    player=TrustPlayer,
    inputs=INPUTS,
    recipe=dataclasses.replace(
        worlds.FORAGE.recipe, baselines=("producer", "mute", "caller", "sceptic")
    ),
)
