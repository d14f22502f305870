"""The foraging world, as the rest of the package knows it."""

from fishworld.baselines.forage.foragers import FORAGERS, TALKING_FORAGERS
from fishworld.baselines.learned.games.forage import ForageFeatures, ForageTalkFeatures
from fishworld.baselines.learned.map_features import MAPS
from fishworld.envs.fish.game import fish_game, with_talk
from fishworld.envs.forage.drawing import ForagePlayer, ForageViewer
from fishworld.envs.forage.rules import RULES
from fishworld.envs.forage.settings import ForageSettings, ForageTalkSettings
from fishworld.envs.talk.drawing import player_with_talk, viewer_with_talk
from fishworld.protocols import Recipe


def _usual_length(settings: ForageSettings) -> int:
    return settings.step_limit // 4


FORAGE = fish_game(
    ForageSettings,
    RULES,
    FORAGERS,
    renderer=ForageViewer,
    player=ForagePlayer,
    scenarios="fishworld.envs.forage.scenarios:FORAGE_SCENARIOS",
    inputs=dict.fromkeys(MAPS, ForageFeatures),
    # A patch lasts longer than a search, so fish look further ahead.
    recipe=Recipe(
        {"gamma": 0.98, "gae_lambda": 0.9, "entropy": 0.01},
        reward_scale=0.02,
        usual_length=_usual_length,
    ),
)
FORAGE_TALK = with_talk(
    FORAGE,
    TALKING_FORAGERS,
    settings=ForageTalkSettings,
    renderer=viewer_with_talk(ForageViewer),
    player=player_with_talk(ForagePlayer),
    scenarios="fishworld.envs.forage.scenarios:FORAGE_TALK_SCENARIOS",
    inputs=dict.fromkeys(MAPS, ForageTalkFeatures),
)
