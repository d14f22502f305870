"""An id's default co-players work in every interface."""

import gymnasium as gym
import pytest

import fishworld
from fishworld.baselines import make

pytestmark = pytest.mark.usefixtures("own_registry")


@pytest.mark.parametrize(
    ("defaults", "n_agents"),
    [
        ({"others": "random"}, 10),
        ({"others": {"random": 4, "sweep": 5}}, 1),
        ({"others": "random", "n_decoys": 3}, 7),
    ],
)
def test_every_fish_is_an_agent_that_the_defaults_leave_free(defaults, n_agents):
    fishworld.register("Among-v0", fishworld.game("Fishworld-v0"), **defaults)
    assert len(fishworld.parallel_env("Among-v0").reset(seed=0)[0]) == n_agents
    assert fishworld.Simulator(1, env="Among-v0").shape == (1, n_agents)
    assert fishworld.Simulator(1, env="Among-v0", n_focal=1).settings.others == defaults["others"]


def test_co_players_that_the_caller_names_still_need_room():
    fishworld.register("Among-v0", fishworld.game("Fishworld-v0"), others="random")
    with pytest.raises(ValueError, match="also set n_focal"):
        fishworld.parallel_env("Among-v0", others="sweep")


def test_a_default_co_player_may_have_any_form_of_a_policy():
    fishworld.register("Among-v0", fishworld.game("Fishworld-v0"), others=make("sweep"))
    assert gym.make("Among-v0").unwrapped.settings.others == "sweep"
