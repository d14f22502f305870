"""The scripted fish's kernels, against literal models and on any observation in the space."""

import numpy as np
import pytest

import fishworld
from fishworld.baselines import decide
from fishworld.baselines.allocation import new_memories, torus_of
from fishworld.baselines.observer import Maps
from fishworld.baselines.search.likelihood import infotaxis_likelihood
from fishworld.baselines.search.scripted import SCRIPTS
from fishworld.grid.observation import observation_length
from fishworld.grid.settings import WorldSettings
from tests import literal

TABLE = tuple(SCRIPTS.values())
SHAPES = [((25, 25), 2), ((5, 6), 2), ((1, 1), 0), ((2, 1), 0), ((1, 9), 0), ((9, 70), 4)]


class Fish:
    def __init__(self, name, settings, n_rows=1):
        self.memories, self.beliefs = new_memories(settings, [SCRIPTS[name]], n_rows, TABLE)
        self.shape = settings.shape

    def __call__(self, observations):
        observations = np.atleast_2d(observations).astype(np.uint8)
        moves, active = np.zeros(len(observations), np.int64), observations.any(axis=1)
        arguments = self.memories, self.beliefs, observations, active, moves, 0, len(moves)
        decide.decider_for_rows(TABLE)(*arguments)
        return moves

    def belief(self, cell):
        """In the world's frame, for a fish on `cell`."""
        rows, columns = self.shape
        centred = self.beliefs.cells[0].reshape(rows, -1)[:, :columns]
        return np.roll(centred, (cell[0] - rows // 2, cell[1] - columns // 2), (0, 1))


def arbitrary_observations(rng, n_rows, sensor_range):
    """Rows from empty to full, most with one flag and the rest with any."""
    shape = n_rows, observation_length(sensor_range)
    density = rng.choice([0, 0.01, 0.05, 0.3, 1], (n_rows, 1), p=[0.2, 0.3, 0.3, 0.15, 0.05])
    counts = rng.choice([1, 2, 255], shape, p=[0.9, 0.09, 0.01])
    observations = (counts * (rng.random(shape) < density)).astype(np.uint8)
    tidy = rng.random(n_rows) < 0.9
    observations[tidy, -5:] = np.eye(5)[rng.choice(5, tidy.sum(), p=[0.245] * 4 + [0.02])]
    return observations


@pytest.mark.parametrize("name", SCRIPTS)
@pytest.mark.parametrize(("shape", "sensor_range"), SHAPES)
def test_any_observation_gives_a_move_and_leaves_a_sound_belief(name, shape, sensor_range):
    rng = np.random.default_rng(0)
    for controls in ({}, {"neighbours": "presence", "observe_prob": 0.5}):
        table = rng.choice([0, 1e-30, 0.25, 1], (4, *shape))
        settings = WorldSettings(shape, sensor_range, likelihood=table, **controls)
        fish = Fish(name, settings, n_rows=12)
        for _ in range(40):
            assert set(fish(arbitrary_observations(rng, 12, sensor_range))) <= {0, 1, 2, 3}
            if fish.beliefs is not None:
                totals = fish.beliefs.cells.sum(axis=1)
                assert (fish.beliefs.cells >= 0).all()
                assert ((totals == 0) | (abs(totals - 1) < 1e-4)).all()


@pytest.mark.parametrize("social", [False, True])
@pytest.mark.parametrize(("shape", "sensor_range"), SHAPES)
def test_any_observation_gives_a_map_from_0_to_1(social, shape, sensor_range):
    rng, rows = np.random.default_rng(0), np.arange(12)
    table = rng.choice([0, 1e-30, 0.25, 1], (4, *shape))
    maps = Maps(
        WorldSettings(shape, sensor_range, likelihood=table), 12, "social" if social else "unseen"
    )
    for _ in range(40):
        observations = arbitrary_observations(rng, 12, sensor_range)
        maps.update(observations)
        cells = maps.appended_to(observations, rows)[:, observations.shape[1] :]
        assert ((cells >= 0) & (cells <= 1)).all()


def test_a_neighbour_that_stops_showing_its_move_is_read_for_its_presence_alone():
    first, second = np.zeros((2, 155), np.uint8)
    first[2 * 25 + 8] = first[-1] = second[5 * 25 + 13] = second[-5] = 1
    planner = Fish("planner", WorldSettings())
    planner(first)
    before = planner.belief((12, 12))
    planner(second)
    after, possible = planner.belief((11, 12)), before > 0
    for cell in literal.square((11, 13), (25, 25), 2) + literal.square((11, 12), (25, 25), 2):
        possible[cell] = False
    ratios = after[possible] / before[possible]
    assert ratios == pytest.approx(ratios.mean(), rel=1e-5)


@pytest.mark.parametrize(("shape", "sensor_range"), [((13, 17), 2), ((12, 9), 1)])
def test_the_planner_believes_what_the_literal_model_does(shape, sensor_range):
    rng, events = np.random.default_rng(0), {}
    for _ in range(8):
        food, *positions = rng.integers(0, shape, (13, 2)).tolist()
        world = literal.World(shape, sensor_range, food, positions)
        # It is told of one neighbour, so it takes the cues for a sparse world.
        planner = Fish("planner", WorldSettings(shape, sensor_range, n_fish=2))
        model = literal.PlannerBelief(shape, sensor_range)
        for _ in range(12):
            if world.found(0):
                break
            here, move = world.positions[0], planner(world.observation(0))[0]
            in_view = literal.square(here, shape, sensor_range)
            others = [
                f for f in range(1, 12) if world.positions[f] in in_view and not world.found(f)
            ]
            model.see(here, [(world.positions[f], world.moves[f]) for f in others])
            np.testing.assert_allclose(planner.belief(here), model.cells, rtol=1e-4, atol=1e-12)
            world.step({0: move} | dict(enumerate(rng.integers(4, size=11), 1)))
        events |= model.events
    assert set(events) == {"standing", "newcomer", "kept course", "turned", "disappeared"}


@pytest.mark.parametrize(("shape", "sensor_range"), [((15, 19), 1), ((25, 25), 2), ((9, 11), 0)])
def test_lookahead_takes_a_best_path_or_else_closes_on_the_unseen(shape, sensor_range):
    rng, n_plans, n_journeys = np.random.default_rng(1), 0, 0
    for _ in range(3):
        fish = Fish("lookahead", WorldSettings(shape, sensor_range))
        observation = np.zeros(observation_length(sensor_range))
        cell, move, seen, targets = (0, 0), literal.NONE, set(), {(0, 0)}
        while True:
            seen |= set(literal.square(cell, shape, sensor_range))
            if not (unseen := set(np.ndindex(shape)) - seen):
                break
            observation[-5:] = np.arange(5) == move
            move = fish(observation)[0]
            best = literal.lookahead_moves(seen, cell, shape, sensor_range)
            if best:
                assert move in best
                n_plans += len(best) < 4
            else:  # It keeps a target until it has sensed it. These ones fit its moves.
                now, after = (
                    {c: literal.moves_to_sense(origin, c, shape, sensor_range) for c in unseen}
                    for origin in (cell, literal.moved(cell, move, shape))
                )
                if targets & seen:
                    targets |= {c for c in unseen if now[c] == min(now.values())}
                targets = {c for c in targets & unseen if after[c] < now[c]}
                assert targets
                n_journeys += 1
            if len(unseen) > len(seen) and rng.random() < 0.5:  # A detour leaves islands behind.
                move = rng.integers(4)
            cell = literal.moved(cell, move, shape)
    assert min(n_plans, 10 * n_journeys) > 50


def test_a_code_with_no_script_is_refused():
    fish = Fish("lookahead", WorldSettings())
    fish.memories.records["policy"] = len(SCRIPTS)
    with pytest.raises(ValueError, match="no scripted fish"):
        fish(np.arange(155) == 154)


@pytest.mark.parametrize("name", ["infotaxis", "planner"])
def test_playing_out_in_short_calls_changes_nothing(name, monkeypatch):
    at_once = fishworld.evaluate(name, episodes=5, n_focal=10, workers=1).samples
    monkeypatch.setattr(decide, "WORK_PER_CALL", 1200)  # Three decisions, or a planner's one.
    in_parts = fishworld.evaluate(name, episodes=5, n_focal=10, workers=1).samples
    np.testing.assert_array_equal(in_parts, at_once)


def test_deciding_in_short_calls_changes_nothing(monkeypatch):
    def search_times():
        outside = fishworld.baselines.make("planner")
        return fishworld.evaluate(outside, episodes=6, n_focal=3, others="planner").samples

    at_once = search_times()
    monkeypatch.setattr(decide, "WORK_PER_CALL", 50_000)  # Two decisions.
    np.testing.assert_array_equal(search_times(), at_once)


def test_fitting_the_likelihood_in_short_calls_changes_nothing(monkeypatch):
    torus = torus_of(WorldSettings(7, 1))
    at_once = infotaxis_likelihood.__wrapped__(torus)
    monkeypatch.setattr(decide, "WORK_PER_CALL", 10**4)
    np.testing.assert_array_equal(infotaxis_likelihood.__wrapped__(torus), at_once)
