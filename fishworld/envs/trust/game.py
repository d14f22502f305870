"""The world of trust, as the rest of the package knows it."""

import dataclasses

import numpy as np

from fishworld.baselines.learned.games.trust import ClaimFeatures
from fishworld.baselines.learned.map_features import MAPS
from fishworld.baselines.talk.belief import N_TOPICS
from fishworld.baselines.trust.claims import Claims
from fishworld.baselines.trust.sceptics import CLAIMANTS
from fishworld.envs.fish.variant import variant
from fishworld.envs.forage.game import FORAGE
from fishworld.envs.talk.truthfulness import is_true
from fishworld.envs.trust.drawing import TrustPlayer, TrustViewer
from fishworld.envs.trust.rules import observe, reset, step
from fishworld.envs.trust.settings import TrustSettings
from fishworld.grid.rules import Field

_UNSHOWN = Field(np.uint16, in_state=False)


def _parts(settings: TrustSettings) -> list[Claims]:
    return [Claims("claims", settings.n_fish, heard=True, plain=False)]


def _last_name(settings: TrustSettings) -> int:
    return settings.n_fish - 1


TRUST = variant(
    FORAGE,
    settings=TrustSettings,
    scenarios="fishworld.envs.trust.scenarios:TRUST_SCENARIOS",
    parts=_parts,
    words={"a block from 0 to 24 to claim, or 25 for silence": N_TOPICS + 1},
    fish_fields={
        "name": Field(np.uint8, highest=_last_name),
        "claimed_row": _UNSHOWN,
        "claimed_column": _UNSHOWN,
        "speaker": _UNSHOWN,  # The first `n_speakers` of these list the fish that have just spoken.
    },
    world_fields={"n_speakers": _UNSHOWN},
    reset=reset,
    step=step,
    observe=observe,
    is_true=is_true,
    scripted={**CLAIMANTS, "scrounger": None, "peeker": None},  # Those two wait for splashes.
    renderer=TrustViewer,
    player=TrustPlayer,
    inputs=dict.fromkeys((*MAPS, "map+decoding"), ClaimFeatures),
    recipe=dataclasses.replace(FORAGE.recipe, baselines=("producer", "mute", "caller", "sceptic")),
)
