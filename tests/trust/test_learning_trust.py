"""The learned map's tables for claims, and the shipped learner."""

import numpy as np
import pytest

import fishworld
from fishworld.baselines.learned.inputs import features_for
from fishworld.baselines.learned.map_kernels import BIT
from fishworld.envs.making import make_env
from fishworld.registry import settings_for
from fishworld.training.env_batch import EnvBatch
from fishworld.training.map_fitting import SPACING
from fishworld.training.settings import TrainingSettings
from tests.training.test_map import odds, random_weights
from tests.trust.plain import TRUST

ONE = np.array([0])


def first_view(settings, claims):
    """`claims` holds how far down and right each name's block is."""
    view = np.zeros(160 + 5 * settings.n_fish, np.uint8)
    view[154] = 1
    for name, (down, right) in claims.items():
        view[160 + 5 * name :][:5] = np.clip([1, -down, right, down, -right], 0, None)
    return view[None]


@pytest.mark.parametrize("way", [(9, -12), (-10, 20), (0, 5)])
def test_a_claim_raises_just_its_block_wherever_that_is_and_whoever_makes_it(way):
    settings, shown = settings_for(TRUST, size=(21, 43)), []
    for name in (0, 7):
        features = features_for(settings, "map", 1)
        weights = np.zeros_like(features.rates)
        weights[-18::2] = 3  # Nine tables, inside the block and outside it.
        features.set_weights(weights)
        shown.append(features(first_view(settings, {name: way}), ONE)[0])
    expected = np.ones(settings.shape)
    expected[:5, :5] = 8
    expected = np.roll(expected, np.subtract(way, 2), (0, 1))
    expected[np.ix_(*[np.arange(-2, 3)] * 2)] = 0
    np.testing.assert_allclose(odds(features) / odds(features).max(), expected / 8, atol=1 / BIT)
    np.testing.assert_array_equal(*shown)


@pytest.mark.parametrize("inputs", ["map", "map+decoding"])
def test_the_gradient_of_the_claims_tables_is_that_of_the_cross_entropy(inputs):
    # With more mouths than fish, one patch lasts the whole episode.
    settings = settings_for(TRUST, size=(17, 30), n_fish=4, n_focal=4, mouths=5, max_steps=12)

    def played(weights):
        batch = EnvBatch(make_env(settings, 4), settings, TrainingSettings(inputs=inputs))
        loss = 0.0
        batch.inputs.features.set_weights(weights)
        batch.env.seed(np.ones(4, bool), np.arange(4, dtype=np.uint64))
        batch.begin(np.arange(4))
        rows, rng, searches = np.arange(16), np.random.default_rng(0), np.ones(16, bool)
        for step in range(12):
            tracks = batch.env.tracks()
            batch.observe(rows)
            searches &= batch.inputs.features.maps.records["food"] < 0
            for row in rows[searches & ((rows + 1) % SPACING == step % SPACING)]:
                belief = odds(batch.inputs.features, row)
                food = (tracks.food[row // 4] - tracks.positions[row // 4, row % 4]) % (17, 30)
                loss -= np.log2(belief[tuple(food)] / belief.sum())
            batch.step(rows, rng.integers((2, 26), size=(16, 2)))
        batch.begin(np.arange(4))
        batch.observe(rows)
        return loss, batch.log.take()[0]

    features = features_for(settings, inputs, 1)
    weights, of_claims = random_weights(features), [*features.weight_layout.values()][-1]
    gradient = played(weights)[1]
    step = np.float32(0.01) * np.sign(gradient) * (np.arange(len(weights)) >= of_claims.start)
    rise = played(weights + step)[0] - played(weights - step)[0]
    assert rise == pytest.approx(2 * step @ gradient, rel=0.03)
    assert rise > 0.1


def test_the_learned_sceptic_beats_every_script_and_uses_names():
    world = {"episodes": 40, "workers": 1}
    named, nameless = (
        fishworld.evaluate("learned-sceptic", names=n, **world) for n in (True, False)
    )
    assert named.mean > 270 > nameless.mean > 200
