"""A script that calls our fish gets just the actions that they would take by themselves."""

import numpy as np
import pytest

from fishworld import worlds
from fishworld.baselines.allocation import new_memories
from fishworld.baselines.fish import ScriptedActor
from fishworld.errors import BadTypeError, BadValueError, DoesNotFitError, RuleError
from fishworld.grid.rules import layout_of
from fishworld.protocols import Batch
from fishworld.registry import settings_for

N_ROWS = 16
PRODUCER = worlds.FORAGE.scripted["producer"]


@worlds.helper
def take_only(memory, beliefs, last_move, view, suggestion):
    return suggestion


@worlds.helper
def scribble_and_take_second(memory, beliefs, last_move, view, first, second):
    beliefs.notes[memory.record.belief] = 2  # In a sceptic's ledger, 2 would brand all as liars.
    return second if memory.record.start == memory.layout.last_move else first


def made_up_observations(rng, layout, step):
    observations = np.zeros((N_ROWS, layout.length), np.uint8)
    for name, density, highest in (("neighbours", 0.02, 2), ("tags", 1, 2), ("claims", 0.03, 9)):
        if name in layout:
            part = observations[:, layout[name]]
            part[:] = (rng.random(part.shape) < density) * rng.integers(1, highest + 1, part.shape)
    moves = rng.integers(4, size=N_ROWS) if step % 25 else 4
    observations[np.arange(N_ROWS), layout["last_move"].start + moves] = 1
    return observations


@pytest.mark.parametrize(
    ("env", "name", "changes"),
    [
        ("FishworldKinds-v0", "discerning", {"tags": True, "similarity": 0.4}),
        pytest.param("FishworldTrust-v0", "sceptic", {}, marks=pytest.mark.heavy),
    ],
)
def test_a_called_fish_acts_as_it_does_alone(env, name, changes):
    settings = settings_for(env, **changes)
    fish = settings.game.scripted[name]
    # The sweep draws no random numbers, so it leaves the other fish's stream as it is.
    calls = [worlds.SEARCH.scripted["sweep"], worlds.Script(take_only, calls=[fish])]
    script = worlds.Script(scribble_and_take_second, reads="last_move", n_notes=1, calls=calls)
    alone = ScriptedActor(fish.script, settings, N_ROWS, seed=0)
    calling = ScriptedActor(script, settings, N_ROWS, seed=0)
    rng, everyone = np.random.default_rng(0), np.ones(N_ROWS, bool)
    for step in range(60):
        batch = Batch(made_up_observations(rng, layout_of(settings), step), ~everyone, everyone)
        np.testing.assert_array_equal(calling(batch), alone(batch))


def test_a_called_fish_must_fit_the_environment():
    script = worlds.Script(take_only, calls=[worlds.FORAGE.scripted["scrounger"]])
    with pytest.raises(DoesNotFitError, match="have splash"):
        new_memories(settings_for("Fishworld-v0"), [script], 1)


@pytest.mark.parametrize("calls", [["producer"], "producer", PRODUCER, [take_only], None])
def test_calls_must_list_scripted_fish(calls):
    with pytest.raises(BadTypeError, match="list of scripted fish"):
        worlds.Script(take_only, calls=calls)


def test_a_script_that_does_not_observe_cannot_call():
    with pytest.raises(BadValueError, match="OBSERVATION"):
        worlds.Script(take_only, worlds.Needs.MAP, calls=[PRODUCER])


def test_a_script_takes_an_argument_for_each_fish_that_it_calls():
    script = worlds.Script(take_only, calls=[PRODUCER, PRODUCER])
    with pytest.raises(RuleError, match="view, suggestion_1, suggestion_2"):
        worlds.variant(worlds.FORAGE, scripted={"mine": script})
