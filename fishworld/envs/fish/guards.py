"""Compiled checks that stop a run as soon as a rule has gone wrong, and say which rule it was.

Each function here makes a check for one `Design`. If that design's rules are not `checked`, the
check does nothing, and the compiler removes it.
"""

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
def is_off_torus(world: World, place: Record) -> Any:
    """Whether a place's row or column is too large, or below 0."""
    # Read as unsigned numbers, negative ones are large.
    is_past_rows = np.uint16(place.row) >= np.uint16(world.torus.rows)
    return is_past_rows | (np.uint16(place.column) >= np.uint16(world.torus.columns))


def off_torus_message(design: Design, *rules: str) -> str:
    return (
        f"{_named(design, *rules)} left a fish or a place off the torus: take its row modulo "
        "world.torus.rows and its column modulo world.torus.columns, or use `ahead`"
    )


def places_check(design: Design, *rules: str) -> Callable[[World], None]:
    """A check, for after these rules have run, that all fish and places are on the torus."""
    suspects = [rule for rule in rules if rule in design.changed]
    if not (design.checked and suspects):
        return _check_nothing
    off_torus = off_torus_message(design, *suspects)
    no_move = f"{_named(design, *suspects)} set a last_move that is neither 0 to 3 nor STAY"

    @inline
    def check_places(world: World) -> None:
        for fish in world.school:
            if is_off_torus(world, fish):
                raise RuleError(off_torus)
            if fish.last_move > STAY:
                raise RuleError(no_move)
        for places in (world.foods, world.landmarks):
            for place in places:
                if is_off_torus(world, place):
                    raise RuleError(off_torus)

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
