"""Foraging, with and without talk, as the rest of the package knows it."""

from fishworld import Recipe, worlds
from fishworld.baselines.forage.foragers import FORAGERS
from fishworld.baselines.forage.talkers import TALKING_FORAGERS
from fishworld.baselines.learned.games.forage import INPUTS, TALK_INPUTS
from fishworld.envs.forage import rules
from fishworld.envs.forage.drawing import ForagePlayer, ForageViewer
from fishworld.envs.forage.settings import ForageSettings, ForageTalkSettings


def _usual_length(settings: ForageSettings) -> int:
    return settings.step_limit // 4


FORAGE = worlds.variant(
    worlds.EMPTY,
    settings=ForageSettings,
    parts=[worlds.STAYED, worlds.Compass("splash", plain=False)],
    world_fields=rules.WORLD_FIELDS,
    fish_fields=rules.FISH_FIELDS,
    can_stay=True,
    info=("portions_eaten", "eaten"),
    reset=rules.reset,
    step=rules.step,
    reward=rules.reward,
    share=rules.share,
    observe=rules.observe,
    checked=False,
    probes={"portions": 3.0, "mouths": 3, "shared_reward": 0.5},
    scripted=FORAGERS,
    scenarios="fishworld.envs.forage.scenarios:FORAGE_SCENARIOS",
    renderer=ForageViewer,
    player=ForagePlayer,
    inputs=INPUTS,
    recipe=Recipe(
        # A patch lasts longer than a search, so learners look further ahead.
        {"gamma": 0.98, "gae_lambda": 0.9, "entropy": 0.01},
        reward_scale=0.02,
        usual_length=_usual_length,
        warm_up={"mouths": 1},
    ),
    for_talk={"scripted": TALKING_FORAGERS, "inputs": TALK_INPUTS},
)
FORAGE_TALK = worlds.with_talk(
    FORAGE,
    settings=ForageTalkSettings,
    scenarios="fishworld.envs.forage.scenarios:FORAGE_TALK_SCENARIOS",
)
