"""Where the rules differ from foraging's.

A fish's `word` is a claim that the food is in a block of cells, which is named as a topic of talk
is. Every other fish hears the claim, signed with the speaker's name.
"""

import numpy as np
from numpy.typing import NDArray

from fishworld import worlds
from fishworld.baselines.talk.belief import SILENCE, block_offset
from fishworld.baselines.trust.claims import CLAIM_BYTES
from fishworld.envs.trust.settings import TrustSettings
from fishworld.worlds import Field, Observation, Record, World


class Claims(worlds.Entries):
    """The part of an observation that holds a claim for each of `count` names.

    A claim is a byte that says whether the name spoke, and then a compass of distances.
    """

    def entries(self, side: int, heading: int = 0) -> NDArray[np.int64]:
        claims = np.arange(self.count * CLAIM_BYTES).reshape(-1, CLAIM_BYTES)
        turned_compasses = np.roll(claims[:, 1:], -heading, axis=1)
        return np.hstack([claims[:, :1], turned_compasses]).ravel()


def parts(settings: TrustSettings) -> list[Claims]:
    return [Claims("claims", settings.n_fish, heard=True, plain=False)]


def _last_name(settings: TrustSettings) -> int:
    return settings.n_fish - 1


WORLD_FIELDS = {"n_speakers": Field(np.uint16, in_state=False)}
FISH_FIELDS = {
    "name": Field(np.uint8, highest=_last_name),
    "claimed_row": Field(np.uint16, in_state=False),  # The centre of the block that it last named.
    "claimed_column": Field(np.uint16, in_state=False),
    # Not about this fish: in the first `n_speakers` fish, it lists those that have just spoken.
    "speaker": Field(np.uint16, in_state=False),
}


@worlds.helper
def reset(world: World) -> None:
    """Foraging's reset, and each fish gets a name."""
    worlds.forage.reset(world)
    _deal_names(world)


@worlds.helper
def step(world: World) -> None:
    """Nothing splashes, and a new patch silences everyone. Nothing checks a claim."""
    worlds.forage.step(world)
    world.state.splashed = False
    if not world.settings.names:
        _deal_names(world)
    n_speakers = 0
    for fish in world.school:
        if world.state.new_patch:
            fish.word = SILENCE
        if fish.word != SILENCE:
            down, right = block_offset(world.torus, fish.word)
            fish.claimed_row = (fish.row + down) % world.torus.rows
            fish.claimed_column = (fish.column + right) % world.torus.columns
            world.school[n_speakers].speaker = fish.number
            n_speakers += 1
    world.state.n_speakers = n_speakers


@worlds.helper
def observe(world: World, fish: Record, view: Observation) -> None:
    """A fish hears every claim but its own, under its speaker's name."""
    worlds.forage.observe(world, fish, view)
    # Read once: for all that the compiler knows, a write to the view could change them.
    row = np.int64(fish.row)
    column = np.int64(fish.column)
    first_claim = world.layout.claims
    for place in range(world.state.n_speakers):
        speaker = world.school[world.school[place].speaker]
        if speaker.number != fish.number:
            down, right = worlds.shortest_way(
                world.torus, speaker.claimed_row - row, speaker.claimed_column - column
            )
            start = first_claim + CLAIM_BYTES * np.int64(speaker.name)
            view[np.uint64(start)] = 1
            worlds.show_way(view, start + 1, down, right)


@worlds.helper
def _deal_names(world: World) -> None:
    """Shuffle the names, so that every order is as likely as any other."""
    school = world.school
    for number in range(len(school)):
        other = school[worlds.random_below(world.state, number + 1)]
        school[number].name = other.name
        other.name = number
