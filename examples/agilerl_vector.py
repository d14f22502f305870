"""AgileRL's vector environment over several schools."""

import numpy as np
from agilerl.vector.pz_async_vec_env import AsyncPettingZooVecEnv

import fishworld

N_WORLDS = 2


def make_env():
    # AgileRL marks a finished fish with NaN, which an observation of bytes cannot hold.
    return fishworld.parallel_env(size=9, n_fish=3, max_steps=20, dtype="float32")


def main():
    envs = AsyncPettingZooVecEnv([make_env] * N_WORLDS)
    envs.reset(seed=0)
    # AgileRL drops an episode's last infos, so a twin of its first instance gives search times.
    twin = make_env()
    twin.reset(seed=0)
    generator, n_checked, n_marked = np.random.default_rng(0), 0, 0
    returns = dict.fromkeys(twin.possible_agents, 0.0)
    for _ in range(300):
        moves = {fish: generator.integers(4, size=N_WORLDS) for fish in returns}
        observations, rewards, *_ = envs.step(moves)
        infos = twin.step({fish: moves[fish][0] for fish in twin.agents})[4]
        for fish in returns:
            returns[fish] += np.nan_to_num(rewards[fish][0])
            if fish not in infos and twin.agents:
                assert np.isnan(observations[fish][0]).all()
                n_marked += 1
            if fish in infos and fish not in twin.agents:
                assert returns[fish] == -infos[fish]["search_time"]
                returns[fish], n_checked = 0.0, n_checked + 1
        if not twin.agents:
            twin.reset()
    envs.close()
    assert n_checked
    assert n_marked
    print(f"{n_checked} returns were minus the search times")


if __name__ == "__main__":
    main()
