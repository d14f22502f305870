"""What the tracker makes of hand-written scenes, and what it is told."""

import numpy as np
import pytest

from fishworld.baselines.learned import tracker_tables as events
from fishworld.baselines.learned.map_features import MapFeatures
from fishworld.baselines.learned.tracker import CoPlayers
from fishworld.registry import settings_for

NORTH, EAST, SOUTH, WEST, NONE = range(5)


def show(look, own_move, *neighbours):
    """Each neighbour is (move, down, right). Returns the inputs."""
    observation = np.zeros((1, 155), np.uint8)
    observation[0, 150 + own_move] = 1
    for move, down, right in neighbours:
        observation[0, 25 * (1 + move) + 5 * (down + 2) + right + 2] += 1
    return look(observation, np.array([0]))[0][0]


def noticed(look):
    """The last step's evidence, less the fish's own step: (event, move, down, right)."""
    starts = look.maps.evidence[0, 1 : look.maps.records["n_evidence"][0]].tolist()
    found = []
    for table, cell in (divmod(start, look.shape.length) for start in starts):
        row, column = divmod(cell, look.shape.width)
        found.append((*divmod(table % events.TABLES_IN_A_BANK, 5), 3 - row, 3 - column))
    return sorted(found)


def tracker(inputs="tracker", **world):
    return MapFeatures(settings_for("Fishworld-v0", **world), inputs, 1)


# The fish itself swims north, so what stays put moves a row down.
@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        ([(EAST, 0, 0)], [(EAST, 1, 1)], [(events.KEPT_COURSE, EAST, 1, 1)]),
        ([(NORTH, 0, 0)], [(EAST, 1, 1)], [(events.TURNED_RIGHT, EAST, 1, 1)]),
        ([(SOUTH, 0, 0)], [(EAST, 1, 1)], [(events.TURNED_LEFT, EAST, 1, 1)]),
        ([(WEST, 0, 0)], [(EAST, 1, 1)], [(events.TURNED_BACK, EAST, 1, 1)]),
        ([(NONE, 0, 0)], [(EAST, 1, 1)], [(events.STARTED_OR_STOPPED, EAST, 1, 1)]),
        ([(EAST, 0, 0)], [(NONE, 1, 0)], [(events.STARTED_OR_STOPPED, NONE, 1, 0)]),
        ([], [(EAST, 1, 1)], [(events.REAPPEARED, EAST, 1, 1)]),
        ([], [(EAST, 1, -2)], [(events.ARRIVED, EAST, 1, -2)]),
        ([(EAST, -1, 0)], [], [(events.VANISHED, EAST, 0, 0)]),
        ([(EAST, -1, 2)], [], [(events.LOST_AHEAD, EAST, 0, 2)]),
        ([(NORTH, -1, 2)], [], [(events.LOST_RIGHT, NORTH, 0, 2)]),
        ([(SOUTH, -1, 2)], [], [(events.LOST_LEFT, SOUTH, 0, 2)]),
        ([(WEST, -1, 2)], [], [(events.LOST_BEHIND, WEST, 0, 2)]),
        ([(WEST, 2, 0)], [], [(events.LOST_ANY_WAY, WEST, 3, 0)]),
        (  # The one that is met first must not take the other's source.
            [(EAST, 0, 0), (WEST, 0, 0)],
            [(NORTH, 0, 0), (WEST, 1, -1)],
            [(events.KEPT_COURSE, WEST, 1, -1), (events.TURNED_LEFT, NORTH, 0, 0)],
        ),
    ],
)
def test_each_neighbour_is_followed(before, now, expected):
    look = tracker()
    show(look, NONE)
    show(look, NORTH, *before)
    show(look, NORTH, *now)
    assert noticed(look) == expected


def test_nobody_is_followed_into_a_new_search_or_by_moves_that_cannot_be_read():
    for look, own_move in (tracker(), NONE), (tracker(neighbours="presence"), NORTH):
        show(look, NONE, (NONE, 0, 1), (NONE, 1, 1))
        show(look, own_move, (NONE, 1, 1))
        assert noticed(look) == [(events.ARRIVED, NONE, 1, 1)]


def test_after_one_sweep_it_heeds_nobody():
    lonely, crowded = (tracker("tracker+raw", size=10) for _ in range(2))
    differ = []
    for step in range(24):
        move = NORTH if step else NONE
        differ.append((show(lonely, move) != show(crowded, move, (EAST, 1, -2))).any())
        assert bool(noticed(crowded)) == (step <= 10 * 10 // 5)
    assert differ == [True] * 21 + [False] * 3


def test_it_is_told_of_its_company_only_if_that_can_teach_it():
    def told(**world):
        return CoPlayers.of(settings_for("Fishworld-v0", **world))

    world = {"n_fish": 101, "n_focal": 11, "n_decoys": 30, "observe_prob": 0.25}
    assert told(**world) == pytest.approx((1, 0.3, 0.75, 0.1))
    for useless in {"n_fish": 1}, {"n_decoys": 9}, world | {"neighbours": "hidden"}:
        assert not any([*told(**useless), *told(**useless).context()])
