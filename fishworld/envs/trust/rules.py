"""What differs from the foraging world's rules. A fish's `word` is its claim."""

import numpy as np

from fishworld.baselines.talk.belief import SILENCE, block_offset
from fishworld.baselines.trust.claims import CLAIM_BYTES
from fishworld.envs.forage import rules as forage
from fishworld.grid.observation import Observation, show_way
from fishworld.grid.torus import shortest_way
from fishworld.grid.world import World, random_below
from fishworld.kernels.compiler import as_int, inline
from fishworld.kernels.streams import Record


@inline
def reset(world: World) -> None:
    forage.reset(world)
    _deal_names(world)


@inline
def step(world: World) -> None:
    """Nothing splashes, and a new patch silences everyone. Nothing checks a claim."""
    forage.step(world)
    world.state.splashed = False
    if not world.settings.names:
        _deal_names(world)
    n_speakers = 0
    for fish in world.school:
        if world.state.new_patch:
            fish.word = SILENCE
        if fish.word != SILENCE:
            down, right = block_offset(world.torus, as_int(fish.word))
            fish.claimed_row = (fish.row + down) % world.torus.rows
            fish.claimed_column = (fish.column + right) % world.torus.columns
            world.school[n_speakers].speaker = fish.number
            n_speakers += 1
    world.state.n_speakers = n_speakers


@inline
def observe(world: World, fish: Record, view: Observation) -> None:
    """Everyone hears every claim but its own, under its speaker's name."""
    forage.observe(world, fish, view)
    row, column, first = as_int(fish.row), as_int(fish.column), world.layout.claims
    for place in range(world.state.n_speakers):
        other = world.school[world.school[place].speaker]
        if other.number != fish.number:
            way = shortest_way(world.torus, other.claimed_row - row, other.claimed_column - column)
            start = first + CLAIM_BYTES * as_int(other.name)
            view[np.uint64(start)] = 1
            show_way(view, start + 1, way[0], way[1])


@inline
def _deal_names(world: World) -> None:
    """Every order is as likely as any other."""
    school = world.school
    for number in range(len(school)):
        other = school[random_below(world.state, number + 1)]
        school[number].name = other.name
        other.name = number
