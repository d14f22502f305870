"""Compiled checks that stop a run as soon as a rule has gone wrong, and say which rule it was.

Each function here makes a check for one `Design`. Where the rule in question is not `checked`,
the check does nothing, and the compiler removes it.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fishworld.envs.fish.state import Design
from fishworld.errors import RuleError
from fishworld.grid.torus import STAY
from fishworld.grid.world import World
from fishworld.kernels.compiler import inline
from fishworld.kernels.streams import Record


def _named(design: Design, *rules: str) -> str:
    """How an error refers to these rules, as in "the rule step (swim_shark)"."""
    names = []
    for rule in rules:
        function_name = getattr(design.functions, rule).__name__
        names.append(rule if function_name == rule else f"{rule} ({function_name})")
    return "the rule " + " or ".join(names)


@inline
def _check_nothing(value: Any) -> None:
    pass


@inline
def _check_no_place(world: World, place: Record) -> None:
    pass


@functools.cache
def place_check(design: Design, *rules: str) -> Callable[[World, Record], None]:
    """A check that one fish or place is on the torus, where these rules may have moved it."""
    suspects = [rule for rule in rules if rule in design.checked]
    if not suspects:
        return _check_no_place
    message = (
        f"{_named(design, *suspects)} left a fish or a place off the torus: take its row modulo "
        "world.torus.rows and its column modulo world.torus.columns, or use `ahead`"
    )

    @inline
    def check_place(world: World, place: Record) -> None:
        # Read as unsigned numbers, negative ones are large.
        is_past_rows = np.uint16(place.row) >= world.torus.rows
        is_past_columns = np.uint16(place.column) >= world.torus.columns
        if is_past_rows | is_past_columns:
            raise RuleError(message)

    return check_place


@functools.cache
def places_check(design: Design, *rules: str) -> Callable[[World], None]:
    """A check, for after these rules have run, that all fish and places are on the torus."""
    suspects = [rule for rule in rules if rule in design.checked]
    if not suspects:
        return _check_nothing
    check_place = place_check(design, *suspects)
    no_move = f"{_named(design, *suspects)} set a last_move that is neither 0 to 3 nor STAY"

    @inline
    def check_places(world: World) -> None:
        for number in range(len(world.school)):
            check_place(world, world.school[number])
            if world.school[number].last_move > STAY:
                raise RuleError(no_move)
        for number in range(len(world.foods)):
            check_place(world, world.foods[number])
        for number in range(len(world.landmarks)):
            check_place(world, world.landmarks[number])

    return check_places


def reward_check(design: Design, rule: str) -> Callable[[float], None]:
    """A check that a reward, as this rule has returned it, is a finite number."""
    if not design.checked:
        return _check_nothing
    message = (
        f"{_named(design, rule)} returned a reward that is NaN or infinite; look for a division "
        "by zero, the logarithm of 0, or a setting that is None"
    )

    @inline
    def check_reward(reward: float) -> None:
        if not math.isfinite(reward):
            raise RuleError(message)

    return check_reward
