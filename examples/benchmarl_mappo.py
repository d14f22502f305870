"""BenchMARL's MAPPO, as it comes: fish learn to forage, and `evaluate` scores them."""

import tempfile

import torch
from benchmarl.algorithms import MappoConfig
from benchmarl.environments.pettingzoo.common import PettingZooClass
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import MlpConfig
from tensordict import TensorDict
from torchrl.envs import ExplorationType, PettingZooWrapper, set_exploration_type

import fishworld
from fishworld.wrappers import Features, FlatActions

SCHOOL = {"size": 11, "n_fish": 3, "max_steps": 50}
N_COPIES, FRAMES_A_BATCH = 10, 1000


def view(env):
    """BenchMARL needs a `Discrete` action, and a talking fish both moves and speaks."""
    return FlatActions(Features(env))


class FishworldTask(PettingZooClass):
    """`FishworldTask(id, settings)` is any fish environment as a BenchMARL task."""

    def get_env_fun(self, num_envs, continuous_actions, seed, device):
        # Without `wait_for_all`, TorchRL would end a search at the first finder. BenchMARL gives
        # all copies one `seed`, and so the same episodes: `train` seeds them apart instead.
        return lambda: PettingZooWrapper(
            view(
                fishworld.parallel_env(self.name, dtype="float32", wait_for_all=True, **self.config)
            ),
            device=device,
        )

    def supports_discrete_actions(self):
        return True

    def has_render(self, env):
        return False

    def max_steps(self, env):
        return env.max_cycles

    @staticmethod
    def env_name():
        return "fishworld"


def train(env_id, n_batches, folder, seed=0):
    config = ExperimentConfig.get_from_yaml()
    config.loggers, config.save_folder = ["csv"], folder  # By default it logs to wandb too.
    config.evaluation = False
    config.max_n_frames, config.lr, config.gamma = n_batches * FRAMES_A_BATCH, 1e-3, 0.9
    config.on_policy_collected_frames_per_batch = FRAMES_A_BATCH
    config.on_policy_n_envs_per_worker = N_COPIES
    config.on_policy_minibatch_size, config.on_policy_n_minibatch_iters = 250, 8
    model = MlpConfig.get_from_yaml()
    model.num_cells = [64, 64]

    task = FishworldTask(env_id, SCHOOL)
    experiment = Experiment(task, MappoConfig.get_from_yaml(), model, seed, config)
    experiment.collector.set_seed(seed)
    experiment.collector.reset()
    worlds = experiment.collector.env.state()
    assert len({world.tobytes() for world in worlds}) == N_COPIES
    experiment.run()
    return experiment.policy


def as_policy(actor):
    """The actor takes a whole school. Its fish share their weights, so any can stand for all."""

    @torch.no_grad()
    @set_exploration_type(ExplorationType.RANDOM)
    def act(features):
        schools = torch.tensor(features)[:, None].expand(-1, SCHOOL["n_fish"], -1)
        fish = TensorDict(observation=schools, batch_size=schools.shape[:2])
        return actor(TensorDict(fish=fish, batch_size=len(schools)))["fish", "action"][:, 0].numpy()

    return fishworld.policy(act, wrapper=view, batched=True)


def compare_with_random(env_id, n_batches):
    with tempfile.TemporaryDirectory() as folder:
        policy = as_policy(train(env_id, n_batches, folder))
    school = {"env": env_id, "n_focal": SCHOOL["n_fish"], "episodes": 1000, "workers": 1, **SCHOOL}
    learned, random = (fishworld.evaluate(each, **school) for each in (policy, "random"))
    print(f"{env_id}: MAPPO {learned}, random {random}")
    return learned - random


if __name__ == "__main__":
    torch.set_num_threads(1)
    lead = compare_with_random("FishworldForage-v0", n_batches=12)
    print(f"MAPPO eats {lead} more portions")
    assert lead.mean > 10 * lead.stderr
    compare_with_random("FishworldTalk-v0", n_batches=1)  # Too short to learn from.
