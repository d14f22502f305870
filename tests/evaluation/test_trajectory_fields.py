"""The fields and landmarks of a trajectory, and how a trajectory shows itself."""

import pickle

import numpy as np

import fishworld

FEW = {"episodes": 40, "workers": 1}


def test_fields_hold_the_state_before_each_step():
    world = {"env": "FishworldTrust-v0", "size": 7, "max_steps": 30, **FEW}
    paths = list(fishworld.trajectories("caller", **world))
    returns = fishworld.evaluate("caller", **world).returns[:, 0]
    np.testing.assert_allclose([path.fields["eaten"][-1, 0] for path in paths], returns)
    for path in paths:
        assert path.fields["portions_left"][0] == 100
        assert path.fields["eaten"].shape == path.moves.shape
        np.testing.assert_allclose(path.fields["meal"].cumsum(axis=0), path.fields["eaten"])
        has_moved = (path.food[1:] != path.food[:-1]).any(axis=1)
        assert path.fields["new_patch"][1:][has_moved].all()


def test_fish_that_seek_a_landmark_finish_within_sight_of_it():
    world = {"size": 9, "n_fish": 4, "n_decoys": 2, "others": "infotaxis", **FEW}
    for path in fishworld.trajectories("infotaxis", groups=True, **world):
        seekers = path.positions[-1, path.fields["is_decoy"][-1] > 0]
        gaps = abs(seekers - path.landmarks["decoy"][-1])
        assert len(seekers) == 2
        assert np.minimum(gaps, 9 - gaps).max() <= 2


def test_a_trajectory_lists_its_arrays_and_has_a_long_table():
    path = next(fishworld.trajectories("infotaxis", n_fish=4, size=9, **FEW))
    path = pickle.loads(pickle.dumps(path))
    assert "landmarks['decoy']" in repr(path)
    assert len(repr(path).splitlines()) < 12
    assert "is_decoy" in path._repr_html_()
    table = path.table()
    assert table.header[:4] == ["step", "fish", "row", "column"]
    assert table.header[-1] == "is_decoy"
    assert table.rows[-1][:4] == (len(path.moves) - 1, 3, *path.positions[-1, 3])
