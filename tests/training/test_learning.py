"""Whole runs that must learn something. They are slow, and so are among the heavy tests."""

import runpy
from pathlib import Path

import pytest

import fishworld

pytestmark = [pytest.mark.heavy, pytest.mark.usefixtures("own_registry")]
SIGNALS = Path(__file__).parents[2] / "examples" / "signals.py"


@pytest.mark.parametrize("env", ["FishworldSolo-v0", "FishworldForage-v0", "SignallingDecide-v0"])
def test_ippo_clearly_beats_random(tmp_path, env):
    [run] = fishworld.train(tmp_path, env=env, algorithm="ippo", hidden=32, steps=200_000)
    learner, random = (fishworld.evaluate(each, env=env, episodes=400) for each in (run, "random"))
    lead = learner.figure - random.figure
    sign = -1 if fishworld.game(env).metric.lower_is_better else 1
    assert sign * lead.mean > 4 * lead.stderr


def test_signals_come_to_mean_something_when_six_mouths_are_needed(tmp_path):
    example = runpy.run_path(str(SIGNALS))
    [run] = fishworld.train(tmp_path / "run", env=example["ENV"], n_focal=10, mouths=6, seed=1)
    gain, bits = example["measure"](run, example["ENV"], 6)
    assert gain.mean > 15
    assert bits.mean > 0.05
    example["draw"]({6: (gain, bits)}, tmp_path / "signals.png")
    assert (tmp_path / "signals.png").read_bytes().startswith(b"\x89PNG")
