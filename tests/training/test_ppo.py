"""Our PPO loop against Stable-Baselines3's, and against single steps, on the same rollout."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3 import PPO as StockPPO  # noqa: N811
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.logger import Logger

from fishworld.baselines.learned.network import ActorNetwork
from fishworld.registry import settings_for
from fishworld.training import Experience, Linear
from fishworld.training.assignment import job_for
from fishworld.training.communication import encouragement, signalling_loss
from fishworld.training.optimiser import muon_step
from fishworld.training.ppo import estimate_advantages, rate_share
from fishworld.training.settings import TrainingSettings
from fishworld.training.vec_env import SlotVecEnv

SCHOOL = {"size": 11, "n_focal": 10, "max_steps": 9}


def learner_in(env="Fishworld-v0", settings=SCHOOL, **training):
    """Its critic and its policy are far from the constant ones that a new network has."""
    usual = {"n_envs": 40, "hidden": 8, "rollout_steps": 16, "signalling": 0.0}
    job = job_for(settings_for(env, **settings), TrainingSettings(**usual | training))
    learner = job.learners(0)["fish"]
    learner.model.network.critic.weight.data *= 30
    learner.model.network.actor.weight.data *= 30
    return learner


def third_rollout(learner):
    return [learner.ppo.collector.collect() for _ in range(3)][-1]


@pytest.mark.parametrize("algorithm", ["ppo", "ippo", "mappo"])
def test_each_agent_has_the_advantages_of_stock_ppo(algorithm):
    rollout = third_rollout(learner_in(algorithm=algorithm, sequence_length=4))
    advantages = estimate_advantages(rollout, 0.9, 0.7)
    assert 30 < (rollout.mask & ~rollout.continues).sum() < 300
    assert not rollout.mask.all()
    for agent, taken in enumerate(rollout.mask.T):
        ended = ~rollout.continues[taken, agent]
        stock = RolloutBuffer(taken.sum(), spaces.Box(0, 1), spaces.Discrete(4), "cpu", 0.7, 0.9)
        stock.rewards[:, 0] = rollout.training_rewards[taken, agent]
        stock.values[:, 0] = rollout.values[:-1][taken, agent]
        stock.episode_starts[1:, 0] = ended[:-1]
        stock.compute_returns_and_advantage(torch.tensor(rollout.values[-1:, agent]), ended[-1])
        np.testing.assert_allclose(advantages[taken, agent], stock.advantages[:, 0], atol=1e-5)
        assert not advantages[~taken, agent].any()


class Borrowed(torch.nn.Module):
    """Our network's hidden layers, as the features of a stock policy."""

    def __init__(self, space, network):
        super().__init__()
        self.network, self.features_dim = network, network.spec.hidden

    def forward(self, inputs):
        return self.network(inputs[None], None).features[0]


@pytest.mark.parametrize("env", ["Fishworld-v0", "FishworldTalk-v0"])
def test_the_losses_and_gradients_are_those_of_stock_ppo(env):
    learner = learner_in(env, entropy=0.3, value_weight=0.7, clip_range=0.1)
    rollout, network = third_rollout(learner), learner.model.network
    advantages = estimate_advantages(rollout, 0.9, 0.7)
    returns = advantages + rollout.values[:-1]
    network.actor.weight.data *= 2  # Far enough from the rollout's policy for the clip to bite.
    batch = Experience(rollout, rollout.sequences(), "cpu")
    loss, terms = learner.ppo.loss(rollout, batch, advantages, returns, remaining=1.0)
    ours = torch.autograd.grad(loss, list(network.parameters()))

    n = int(rollout.mask.sum())
    features = {
        "features_extractor_class": Borrowed,
        "features_extractor_kwargs": {"network": network},
    }
    stock = StockPPO(
        "MlpPolicy",
        SlotVecEnv(learner.batches, 1.0),
        learning_rate=0.0,
        n_steps=n,
        batch_size=n,
        n_epochs=1,
        clip_range=0.1,
        ent_coef=0.3,
        vf_coef=0.7,
        max_grad_norm=1e9,
        policy_kwargs={"net_arch": [], "ortho_init": False, **features},
    )
    stock.policy.action_net, stock.policy.value_net = network.actor, network.critic
    stock.set_logger(Logger(None, []))
    buffer = stock.rollout_buffer = RolloutBuffer(
        n, stock.observation_space, stock.action_space, "cpu"
    )
    taken = rollout.mask
    buffer.observations[:, 0], buffer.actions[:, 0] = (
        rollout.inputs[:-1][taken],
        rollout.actions[taken],
    )
    buffer.log_probs[:, 0], buffer.advantages[:, 0] = (
        rollout.log_probabilities[taken],
        advantages[taken],
    )
    buffer.returns[:, 0], buffer.full = returns[taken], True
    stock.train()

    logged = stock.logger.name_to_value
    assert 0.05 < logged["train/clip_fraction"] < 0.95
    for name, term in terms.items():  # Stock PPO's deviation divides by n - 1, and ours by n.
        assert term.item() == pytest.approx(logged[f"train/{name}"], rel=2 / n, abs=1e-6)
    for gradient, parameter in zip(ours, network.parameters(), strict=True):
        assert (gradient - parameter.grad).norm() < 2 / n * parameter.grad.norm()


@pytest.mark.parametrize("algorithm", ["ppo", "ippo", "mappo"])
def test_a_pass_over_sequences_repeats_the_single_steps(algorithm):
    learner = learner_in(algorithm=algorithm, memory=True, sequence_length=4)
    model = learner.model
    for _ in range(3):
        rollout = learner.ppo.collector.collect()
        n_seen = 0
        for sequences in rollout.minibatches(100, np.random.default_rng(0)):
            batch = Experience(rollout, sequences, "cpu")
            output = model(batch.inputs, batch.memory, batch.take(rollout.state_inputs))
            again = model.distribution.evaluate(output.logits, batch.actions)[0]
            for now, then in ((again, rollout.log_probabilities), (output.values, rollout.values)):
                torch.testing.assert_close(now[batch.mask], batch.take(then)[batch.mask])
            n_seen += batch.mask.sum()
        assert n_seen == rollout.mask.sum()


@pytest.mark.parametrize("memory", [False, True])
def test_whole_episodes_give_the_same_probabilities_without_torch(memory):
    """The player gets each step alone, and clears its memory itself when an episode begins."""
    learner = learner_in(algorithm="ippo", memory=memory, sequence_length=4)
    player = ActorNetwork(learner.actor_weights(), 40, deterministic=False)
    first, lengths, ages = np.ones(40, bool), set(), np.zeros(40, int)
    for _ in range(3):
        rollout = learner.ppo.collector.collect()
        for step, taken in enumerate(rollout.mask):
            rows = np.flatnonzero(taken)
            logits = torch.tensor(player.outputs(rollout.inputs[step, rows], rows, first[rows]))
            chosen = logits.log_softmax(1).gather(1, torch.tensor(rollout.actions[step, rows]))
            np.testing.assert_allclose(
                chosen[:, 0], rollout.log_probabilities[step, rows], atol=1e-5
            )
            first[rows] = ~rollout.continues[step, rows]
            ages[rows] += 1
            lengths |= set(ages[first & taken])
            ages[first] = 0
    assert {1, 5, 9} <= lengths  # Finds at any age, and timeouts.


def test_the_agents_of_an_episode_share_their_minibatch_and_their_state():
    learner = learner_in(algorithm="ippo", sequence_length=4)
    rollout, seen = third_rollout(learner), set()
    for sequences in rollout.minibatches(100, np.random.default_rng(0)):
        batch = Experience(rollout, sequences, "cpu")
        episodes = set(batch.episodes[0].tolist())
        assert not episodes & seen
        seen |= episodes
        pairs = zip(batch.episodes[0].tolist(), batch.agents[0].tolist(), strict=True)
        assert len(set(pairs)) == len(sequences)
    assert len(seen) == 4 * 4


@pytest.mark.parametrize("share", [0.4, 1.0])
def test_values_are_shared_as_rewards_are(share):
    rollout = third_rollout(learner_in("FishworldForage-v0", SCHOOL | {"shared_reward": share}))
    own = rollout.own_values.reshape(-1, 10)
    blend = (1 - share) * own + share * own.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(rollout.values.reshape(-1, 10), blend, atol=1e-5)
    advantages = estimate_advantages(rollout, 0.9, 0.7).reshape(-1, 10)
    assert not rollout.continues.all()
    assert (np.ptp(advantages, axis=1).max() < 1e-5) == (share == 1)


def test_actions_are_drawn_with_the_policys_probabilities():
    learner = learner_in(n_envs=1000)
    wanted, head = torch.tensor([0.5, 0.3, 0.15, 0.05]), learner.model.network.actor
    head.weight.data[:], head.bias.data[:] = 0, wanted.log()
    rollout = learner.ppo.collector.collect()
    counts = np.bincount(rollout.actions[rollout.mask][:, 0])
    np.testing.assert_allclose(counts / counts.sum(), wanted, atol=0.02)


def test_a_timeout_is_worth_its_value_and_a_find_is_not():
    learner = learner_in(turn_cost=0, luck_correction=0)
    head = learner.model.network.critic
    head.weight.data[:], head.bias.data[:] = 0, 1
    rollout = third_rollout(learner)
    assert rollout.training_rewards[rollout.continues] == pytest.approx(-0.02)
    endings = np.unique(rollout.training_rewards[rollout.mask & ~rollout.continues].round(3))
    assert endings == pytest.approx([-0.02, 0, -0.02 + 0.97])  # A fish may begin beside the food.


@pytest.mark.parametrize("reward", [3, -3])
def test_informing_rewards_what_the_fish_in_sight_learn(reward):
    def watch(rows):
        really_watch(rows)
        if batch.unfinished[rows].all():  # Not the last view of a timeout.
            knowledge = np.full(40, np.nan)
            knowledge[rows] = log.knowledge(rows)
            views[learner.ppo.collector.n_steps] = knowledge, log.places.copy()

    learner, views = learner_in(informing=reward), {}
    [batch] = learner.batches
    log = batch.log
    really_watch, log.watch = log.watch, watch
    learner.ppo.collector.collect()
    rollout = learner.ppo.collector.collect()
    n_checked = 0
    for step, taken in enumerate(rollout.mask):
        (before, places), (after, _) = views[16 + step], views[17 + step]
        learned = np.where(rollout.continues[step], (after - before).clip(-4, 4), 0)
        apart = abs(places[:, None] - places)
        sees = (np.minimum(apart, 11 - apart) <= 2).all(axis=2) & taken & taken[:, None]
        sees &= np.kron(np.eye(4), np.ones((10, 10))) > np.eye(40)
        expected = reward * 0.02 * sees @ learned
        np.testing.assert_allclose(rollout.advantage_bonuses[step], expected, atol=1e-5)
        n_checked += np.count_nonzero(expected)
    assert n_checked > 30
    # A blank map spreads a new fish's belief over the 96 cells that it does not sense.
    lowest = min(np.nanmin(knowledge) for knowledge, _ in views.values())
    assert lowest == pytest.approx(-np.log2(96), abs=0.01)


def test_a_fish_that_has_found_the_food_gets_its_share_until_all_have():
    learner = learner_in(settings=SCHOOL | {"shared_reward": 1.0})
    rollout = third_rollout(learner)
    assert rollout.mask.all()
    for array in (rollout.rewards, rollout.continues):
        by_instance = array.reshape(-1, 10)
        assert (by_instance == by_instance[:, :1]).all()
    assert -1 < rollout.rewards.mean() < -0.1


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="it came with torch 2.9")
@pytest.mark.parametrize("shape", [(8, 12), (12, 8)])
def test_muon_steps_as_torchs_does(shape):
    ours, twin, momentum = (torch.zeros(shape) for _ in range(3))
    scale = max(shape[0] / shape[1], 1) ** 0.5  # Torch raises the rate of a tall matrix.
    theirs = torch.optim.Muon([twin], lr=0.1 / scale, weight_decay=0, momentum=0.9)
    for gradient in torch.randn(4, *shape, generator=torch.Generator().manual_seed(0)):
        ours.grad, twin.grad = gradient.clone(), gradient
        muon_step(ours, momentum, 0.1)
        theirs.step()
    assert (ours - twin).norm() < 0.03 * twin.norm()


def test_a_large_layer_computes_what_torchs_does():
    layer = Linear(128, 64, torch.Generator().manual_seed(0))
    inputs = torch.randn(16, 70, 128, generator=torch.Generator().manual_seed(1))
    torch.testing.assert_close(layer(inputs), inputs @ layer.weight.T + layer.bias)


def signalling_loss_of(probabilities, are_claims=False):
    """`probabilities` has a row for each agent: of each word, and then of silence."""
    log_probabilities = torch.tensor(probabilities).T[:, None].log()
    weights = torch.full((1, len(probabilities)), 1 / len(probabilities))
    return float(signalling_loss(log_probabilities, weights, are_claims))


BITS_AT_ODDS_OF_3 = 1 + 0.75 * np.log2(0.75) + 0.25 * np.log2(0.25)
"""What a choice between two things tells, if half the agents favour each by three to one."""
BY_WORD = [[0.3, 0.1, 0.6], [0.1, 0.3, 0.6]]
BY_SPEAKING = [[0.375, 0.375, 0.25], [0.125, 0.125, 0.75]]


def test_the_signalling_loss_rewards_the_choice_between_words_and_not_speaking():
    assert signalling_loss_of(BY_WORD) == pytest.approx(-BITS_AT_ODDS_OF_3 * np.log(2), abs=1e-6)
    assert signalling_loss_of(BY_SPEAKING) == pytest.approx(0, abs=1e-6)


def test_of_claims_or_a_single_word_the_signalling_loss_rewards_only_speaking():
    expected = pytest.approx(-BITS_AT_ODDS_OF_3 * np.log(2), abs=1e-6)
    assert signalling_loss_of(BY_WORD, are_claims=True) == pytest.approx(0, abs=1e-6)
    assert signalling_loss_of(BY_SPEAKING, are_claims=True) == expected
    assert signalling_loss_of([[0.75, 0.25], [0.25, 0.75]]) == expected


def test_the_signalling_loss_grows_when_words_are_rarer_than_one_step_in_ten():
    assert signalling_loss_of([[0.05, 0.05, 0.9]]) == pytest.approx(0, abs=1e-6)
    assert signalling_loss_of([[0.01, 0.01, 0.98]]) == pytest.approx(np.log(5), abs=1e-6)


def test_words_get_no_bonus_in_the_last_third_of_a_run():
    shares = [encouragement(remaining) for remaining in (1, 2 / 3, 1 / 3, 0.1)]
    assert shares == pytest.approx([1, 0.5, 0, 0])


@pytest.mark.parametrize("warm_up", [0.1, 0.2, 0.3, 0.7])
def test_the_learning_rates_climb_back_after_a_warm_up(warm_up):
    def ramp(progress, warm_up):
        return rate_share(1 - progress, warm_up) / (1 - progress)

    ramps = [ramp(warm_up + offset, warm_up) for offset in (-0.01, 0, 0.025, 0.05, 0.2)]
    assert ramps == pytest.approx([1, 0.05, 0.525, 1, 1])
    assert ramp(0, warm_up=0) == 1


def test_self_play_with_words_warms_up_in_silence_where_one_mouth_is_enough():
    job = job_for(
        settings_for("FishworldTrust-v0", n_focal=10, mouths=6), TrainingSettings(n_envs=20)
    )
    for warming_up in (True, False):
        learner = job.learners(0, warming_up)["fish"]
        learner.ppo.collector.collect()
        env = learner.batches[0].env
        assert env.settings.mouths == (1 if warming_up else 6)
        assert (env.messages()[..., 0] == 25).all() == warming_up
