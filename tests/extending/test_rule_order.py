"""The order in which rules run, and the mistakes that the driver catches in any of them.

One environment, with talk and with every rule replaced, serves all these tests. Its settings choose
what the rules do, so that it is compiled once.
"""

import dataclasses
import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fishworld
from fishworld import worlds
from fishworld.errors import RuleError

RULES = ("reset", "steer", "step", "is_done", "reward", "share", "notice", "observe")
RESET, STEER, STEP, IS_DONE, REWARD, SHARE, NOTICE, OBSERVE = range(len(RULES))
VICTIMS = ("food", "landmark", "first fish", "last fish")
FOOD, LANDMARK, FIRST_FISH, LAST_FISH = range(len(VICTIMS))
NOBODY, MUD, NEIGHBOUR = range(3)
OWN_SQUARE, SILENCE = 12, 25


@dataclasses.dataclass(frozen=True)
class OrderSettings(worlds.SearchSettings):
    culprit: int = fishworld.setting(-1, "the rule that strays", (-1, OBSERVE))
    victim: int = fishworld.setting(FOOD, "what it puts off the torus", (FOOD, LAST_FISH))
    stray_row: int = fishworld.setting(25, "the row that it puts it on", (-1, 30_000))
    divisor: float = fishworld.setting(1.0, "what rewards are divided by", (0.0, 1.0))
    share_divisor: float = fishworld.setting(1.0, "what shared rewards are divided by", (0.0, 1.0))
    follows: bool = fishworld.setting(False, "a fish also finishes once another has")
    blinded_by: int = fishworld.setting(NOBODY, "what hides the food", (NOBODY, NEIGHBOUR))


def stray(world, rule):
    if world.settings.culprit != rule:
        return
    if world.settings.victim == FOOD:
        world.foods[0].row = world.settings.stray_row
    elif world.settings.victim == LANDMARK:
        world.landmarks[0].column = world.settings.stray_row
    else:
        number = 0 if world.settings.victim == FIRST_FISH else len(world.school) - 1
        world.school[number].row = world.settings.stray_row


def count_finished(world):
    count = 0
    for fish in world.school:
        count += fish.finished
    return count


def reset(world):
    worlds.search.reset(world)
    world.cells[5, 6].mud = 1
    stray(world, RESET)


def steer(world, fish, move):
    stray(world, STEER)
    return move


def step(world):
    stray(world, STEP)


def is_done(world, fish):
    stray(world, IS_DONE)
    if world.settings.follows and count_finished(world):
        return True
    return world.settings.blinded_by == NOBODY and worlds.search.is_done(world, fish)


def reward(world, fish):
    """Those that finish split a prize of 12."""
    stray(world, REWARD)
    prize = 12 / count_finished(world) if fish.finished else 0.0
    return prize / world.settings.divisor


def share(world, own, mean):
    stray(world, SHARE)
    return mean / world.settings.share_divisor


def notice(world, fish, other, view):
    stray(world, NOTICE)
    return True


def observe(world, fish, view):
    stray(world, OBSERVE)
    n_neighbours = 0
    for entry in range(world.layout.neighbours, world.layout.last_move):
        n_neighbours += view[entry]
    if world.settings.blinded_by == MUD and view[world.layout.mud + 12]:
        return
    if world.settings.blinded_by == NEIGHBOUR and n_neighbours:
        return
    worlds.show(world, fish, world.foods[0], view, world.layout.food, 1)


@pytest.fixture(scope="module", autouse=True)
def _registered(own_registry_for_module):
    game = worlds.variant(
        worlds.SEARCH,
        settings=OrderSettings,
        parts=[worlds.Terrain("mud")],
        metric=fishworld.RETURN,
        **{name: globals()[name] for name in RULES},
    )
    fishworld.register("Order-v0", worlds.with_talk(game))


def started(food, positions, **settings):
    batch = fishworld.Simulator(1, env="Order-v0", n_fish=len(positions), **settings)
    batch.reset(seed=0, options={"food": food, "positions": positions})
    return batch


def swim(batch, moves, topics=SILENCE):
    return batch.step([np.column_stack(np.broadcast_arrays(moves, topics))])


def test_every_finish_is_known_before_any_reward():
    batch = started((10, 10), [(10, 7), (0, 0), (10, 13), (13, 10)])
    timestep = swim(batch, [worlds.EAST, worlds.EAST, worlds.WEST, worlds.NORTH])
    assert timestep.rewards[0].tolist() == [4, 0, 4, 4]


@pytest.mark.parametrize("finder", range(3))
def test_is_done_sees_only_the_finishes_of_earlier_steps(finder):
    positions = [(10, 7) if number == finder else (0, 0) for number in range(3)]
    batch = started((10, 10), positions, follows=True)
    is_finder = np.arange(3) == finder
    assert_array_equal(swim(batch, [worlds.EAST] * 3).terminated[0], is_finder)
    assert_array_equal(swim(batch, [worlds.EAST] * 3).terminated[0], ~is_finder)


@pytest.mark.parametrize("finder", range(3))
def test_nor_does_it_see_those_of_the_same_reset(finder):
    positions = [(10, 10) if number == finder else (0, 0) for number in range(3)]
    batch = started((10, 10), positions, follows=True)
    assert_array_equal(batch.state()[0, batch.state_layout["finished"]], np.arange(3) == finder)


@pytest.mark.parametrize(
    ("blinded_by", "row", "sees_food"), [(MUD, 5, False), (MUD, 6, True), (NEIGHBOUR, 6, False)]
)
def test_a_fish_speaks_only_of_food_that_its_observation_shows(blinded_by, row, sees_food):
    batch = started((5, 4), [(row, 7), (row, 8)], blinded_by=blinded_by)
    speaker, listener = swim(batch, [worlds.WEST] * 2, [OWN_SQUARE, SILENCE]).observations[0]
    assert speaker[batch.layout["food"]].any() == sees_food
    assert listener[batch.layout["topics"]].max() == OWN_SQUARE + 1
    assert listener[batch.layout["values"]].max() == (255 if sees_food else 0)


@pytest.mark.parametrize("stray_row", [25, -1, 30_000])
@pytest.mark.parametrize("victim", range(len(VICTIMS)), ids=VICTIMS)
@pytest.mark.parametrize("culprit", range(len(RULES)), ids=RULES)
def test_a_place_off_the_torus_names_the_rule_that_left_it_there(culprit, victim, stray_row):
    fault = {"culprit": culprit, "victim": victim, "stray_row": stray_row, "shared_reward": 0.5}
    named = "notice or observe" if culprit >= NOTICE else RULES[culprit]
    with pytest.raises(RuleError, match=f"^the rule {named} left a fish or a place off the torus"):
        swim(started((12, 12), [(0, 0), (0, 1), (0, 2)], **fault), [worlds.EAST] * 3)


@pytest.mark.parametrize(("food", "unfit"), [((20, 20), math.nan), ((0, 3), math.inf)])
@pytest.mark.parametrize(("rule", "setting"), [("reward", "divisor"), ("share", "share_divisor")])
def test_a_reward_that_is_not_finite_names_its_rule(rule, setting, food, unfit):
    sound = swim(started(food, [(0, 0)], shared_reward=0.5), [worlds.EAST]).rewards.item()
    assert sound == (0 if math.isnan(unfit) else 12)
    batch = started(food, [(0, 0)], shared_reward=0.5, **{setting: 0.0})
    with pytest.raises(RuleError, match=f"^the rule {rule} returned a reward that is NaN or inf"):
        swim(batch, [worlds.EAST])
