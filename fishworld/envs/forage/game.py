"""The foraging world, as the rest of the package knows it."""

from functools import partial

from fishworld.baselines.foragers import SCRIPTED_FORAGERS, SCRIPTED_TALKING_FORAGERS
from fishworld.baselines.learned.forage_features import ForageFeatures, ForageTalkFeatures
from fishworld.baselines.learned.map_features import MAPS
from fishworld.envs.forage.env import ForageEnv, ForageTalkEnv
from fishworld.envs.forage.playing import ForagePlayer
from fishworld.envs.forage.settings import ForageSettings, ForageTalkSettings
from fishworld.grid.splashes import begins
from fishworld.protocols import Game, Recipe
from fishworld.rendering.viewer import Viewer


def _usual_length(settings: ForageSettings) -> int:
    return settings.step_limit // 4


# A patch lasts longer than a search, so fish look further ahead.
_RECIPE = Recipe(
    {"gamma": 0.98, "gae_lambda": 0.9, "entropy": 0.01},
    reward_scale=0.02,
    usual_length=_usual_length,
)
FORAGE = Game(
    ForageSettings,
    ForageEnv,
    scripted=SCRIPTED_FORAGERS,
    renderer=partial(Viewer, heat_maps=("unseen",)),
    player=ForagePlayer,
    begins=begins,
    play_out=ForageEnv.play_out,
    inputs=dict.fromkeys(MAPS, ForageFeatures),
    recipe=_RECIPE,
)
FORAGE_TALK = Game(
    ForageTalkSettings,
    ForageTalkEnv,
    scripted=SCRIPTED_TALKING_FORAGERS,
    renderer=partial(Viewer, heat_maps=("talk", "unseen")),
    player=ForagePlayer,
    begins=begins,
    play_out=ForageTalkEnv.play_out,
    inputs=dict.fromkeys(MAPS, ForageTalkFeatures),
    recipe=_RECIPE,
)
