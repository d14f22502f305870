"""What is said, in `trajectories` and `analyse`, in each world with words."""

import json

import numpy as np
import pytest

import fishworld
from tests import literal
from tests.trust.plain import OWN_SQUARE, SILENCE, TRUST

pytestmark = pytest.mark.filterwarnings("ignore::fishworld.errors.UndersampledWarning")
SMALL = {"episodes": 32, "workers": 1, "max_steps": 120}


def literal_speech(paths, n_focal):
    """By activity: whether each step had a word, and whether each word was true."""
    spoke, was_true = ({"feeding": [], "searching": []} for _ in range(2))
    for path in paths:
        for step, fish in np.argwhere(path.active[:, :n_focal]):
            square, later = (
                literal.square(at, (25, 25), 2) for at in path.positions[step:, fish][:2]
            )
            food, then = (tuple(at) for at in path.food[step : step + 2].tolist())
            activity = "feeding" if food in square else "searching"
            if path.is_search and then in later:
                continue
            word, value = path.said[step, fish].tolist()
            spoke[activity].append(word != SILENCE)
            if word != SILENCE:
                centre = path.positions[step + 1, fish] + 5 * (np.array(divmod(word, 5)) - 2)
                is_there = then in literal.square(centre, (25, 25), 2)
                was_true[activity].append(is_there == (value > 180))
    return spoke, was_true


@pytest.mark.parametrize(
    ("env", "policy"),
    [("FishworldTalk-v0", "talker"), ("FishworldForageTalk-v0", "talker"), (TRUST, "caller")],
)
def test_analyse_counts_the_words_in_the_trajectories(env, policy):
    world = {"env": env, "n_focal": 2, **SMALL}
    paths = list(fishworld.trajectories(policy, **world))
    for path in paths:
        path.is_search = "Forage" not in env and env != TRUST
        assert path.said.shape == (*path.moves.shape, 2)
        assert (path.said[~path.active] == (SILENCE, 0)).all()
    speech = fishworld.analyse(policy, **world).speech
    for activity, (spoke, was_true) in zip(
        speech, zip(*map(dict.values, literal_speech(paths, 2)), strict=True), strict=True
    ):
        if not spoke:
            assert speech[activity] is None
            continue
        assert speech[activity].speaks.mean == pytest.approx(np.mean(spoke), abs=0.01)
        if was_true:
            assert speech[activity].true.mean == pytest.approx(np.mean(was_true), abs=0.01)


def test_a_trajectory_holds_the_claims_that_were_chosen_but_for_those_that_a_patch_silences():
    def policy(observation):
        return [1, 7]

    path = next(
        fishworld.trajectories(policy, env=TRUST, **SMALL | {"episodes": 2, "max_steps": 300})
    )
    is_new = (path.food[1:] != path.food[:-1]).any(axis=1)
    assert is_new.any()
    assert path.said[:-1, 0].tolist() == [[SILENCE, 0] if new else [7, 255] for new in is_new]
    assert set(path.said[:, 1:6, 0].ravel()) == {OWN_SQUARE, SILENCE}
    assert len(path) == 4
    assert (path.foods[:, 0] == path.food).all()


def test_analyse_tells_callers_mutes_and_liars_apart():
    caller, mute, liar = (
        fishworld.analyse(name, env=TRUST, **SMALL) for name in ("caller", "mute", "liar")
    )
    for analysis in (caller, mute, liar):
        assert analysis.speech["searching"].speaks.mean == 0
        assert analysis.speech["searching"].true is None
    assert mute.speech["feeding"].speaks.mean == 0
    assert min(each.speech["feeding"].speaks.mean for each in (caller, liar)) > 0.8
    assert caller.speech["feeding"].true.mean == pytest.approx(1)
    assert liar.speech["feeding"].true.mean == 0
    assert json.loads(json.dumps(liar.as_json()))["speech_while_feeding"]["true"]["mean"] == 0
    assert [row[0] for row in liar.rows()[-3:]] == [
        "speaks while feeding",
        "  and says what is true",
        "speaks while searching",
    ]


def test_a_world_without_words_has_none():
    assert next(fishworld.trajectories("infotaxis", **SMALL)).said is None
    assert set(fishworld.analyse("infotaxis", **SMALL).speech.values()) == {None}
