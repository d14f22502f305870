"""RLlib's multi-agent PPO, with one policy for a whole school."""

from local_ray import on_loopback_only

import fishworld
from fishworld.wrappers import UnseenMap

ITERATIONS = 3


def main():
    import ray
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
    from ray.tune.registry import register_env

    ray.init(address="local", num_cpus=2, include_dashboard=False)
    register_env(
        "fishworld",
        lambda settings: ParallelPettingZooEnv(UnseenMap(fishworld.parallel_env(**settings))),
    )
    algorithm = (
        PPOConfig()
        .environment("fishworld", env_config={"size": 9, "n_fish": 3, "max_steps": 20})
        .multi_agent(policies={"fish"}, policy_mapping_fn=lambda *_, **__: "fish")
        .env_runners(num_env_runners=1, batch_mode="complete_episodes")
        .training(train_batch_size_per_learner=512, minibatch_size=256, num_epochs=2)
        .callbacks(on_episode_end=check_returns)
        .fault_tolerance(restart_failed_env_runners=False)  # Or a failed check would be hidden.
        .debugging(seed=0)
        .build_algo()
    )
    for iteration in range(1, ITERATIONS + 1):
        metrics = algorithm.train()["env_runners"]
        print(f"iteration {iteration}: mean search time {metrics['search_time']:.1f}")
    algorithm.stop()
    ray.shutdown()


def check_returns(*, episode, metrics_logger, **_):
    """Fish finish at different times, and none may gain or lose a reward by that."""
    for fish in episode.agent_episodes.values():
        search_time = fish.get_infos(-1)["search_time"]
        assert fish.is_done
        assert fish.get_return() == -search_time
        metrics_logger.log_value("search_time", search_time, reduce="mean")


if __name__ == "__main__":
    with on_loopback_only():
        main()
