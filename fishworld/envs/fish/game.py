"""What the `Game` of every fish environment has, and the empty one from which others can start."""

from collections.abc import Mapping
from typing import Any

from fishworld.baselines.choice import random_move
from fishworld.baselines.decide import Needs, Script
from fishworld.baselines.fish import as_policies
from fishworld.drawing import FirstPerson, Viewer
from fishworld.envs.fish.env import FishEnv, play_out
from fishworld.grid.observation import Observation
from fishworld.grid.rules import Functions, Rules, begins
from fishworld.grid.settings import WorldSettings
from fishworld.grid.world import World, blend_rewards
from fishworld.kernels.compiler import inline
from fishworld.kernels.streams import Record
from fishworld.protocols import Game


def fish_game(
    settings: type[WorldSettings], rules: Rules, scripts: Mapping[str, Script], **fields: Any
) -> Game:
    """The game that `FishEnv` runs by these rules. `fields` are any further ones of `Game`."""
    scripted = as_policies(scripts)
    return Game(
        settings, FishEnv, scripted, rules=rules, begins=begins, play_out=play_out, **fields
    )


@inline
def _no_reward(world: World, fish: Record) -> float:
    return 0.0


@inline
def _show_no_food(world: World, fish: Record, view: Observation) -> bool:
    return False


EMPTY = fish_game(
    WorldSettings,
    Rules(
        Functions(reward=_no_reward, share=blend_rewards, observe=_show_no_food),
        info=("steps", "steps"),
    ),
    {"random": Script(random_move, Needs.NOTHING, reads=None)},
    renderer=Viewer,
    player=FirstPerson,
)
"""Fish swim and see one another, and nothing else happens: no food is shown, no reward is given."""
