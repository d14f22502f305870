"""The foraging world, as the rest of the package knows it."""

from functools import partial

from fishworld.baselines.foragers import SCRIPTED_FORAGERS, SCRIPTED_TALKING_FORAGERS
from fishworld.baselines.learned.forage_features import ForageFeatures, ForageTalkFeatures
from fishworld.baselines.learned.map_features import MAPS
from fishworld.envs.forage.env import ForageEnv, ForageTalkEnv
from fishworld.envs.forage.settings import ForageSettings, ForageTalkSettings
from fishworld.grid.splashes import begins
from fishworld.protocols import Game
from fishworld.rendering.viewer import Viewer

FORAGE = Game(
    ForageSettings,
    ForageEnv,
    scripted=SCRIPTED_FORAGERS,
    renderer=partial(Viewer, heat_maps=("unseen",)),
    player="fishworld.envs.forage.playing:ForagePlayer",
    begins=begins,
    play_out=ForageEnv.play_out,
    inputs=dict.fromkeys(MAPS, ForageFeatures),
    training="fishworld.envs.forage.training:ForageJob",
)
FORAGE_TALK = Game(
    ForageTalkSettings,
    ForageTalkEnv,
    scripted=SCRIPTED_TALKING_FORAGERS,
    renderer=partial(Viewer, heat_maps=("talk", "unseen")),
    player="fishworld.envs.forage.playing:ForagePlayer",
    begins=begins,
    play_out=ForageTalkEnv.play_out,
    inputs=dict.fromkeys(MAPS, ForageTalkFeatures),
    training=FORAGE.training,
)
