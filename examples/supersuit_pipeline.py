"""A SuperSuit pipeline: stacked frames, with every fish of several instances in one vector.

Finished fish stay in the vector as padding. To train, use `fishworld train`, which has none.
"""

import numpy as np
import supersuit

import fishworld

N_WORLDS, N_FISH, MAX_STEPS = 3, 4, 60

env = fishworld.parallel_env(size=11, n_fish=N_FISH, max_steps=MAX_STEPS, wait_for_all=True)
env = supersuit.dtype_v0(env, np.float32)
env = supersuit.frame_stack_v1(env, 3)
env = supersuit.pettingzoo_env_to_vec_env_v1(env)
env = supersuit.concat_vec_envs_v1(env, N_WORLDS)

env.reset()  # With no seed, the copies must still differ.
generator = np.random.default_rng(0)
returns, search_times = np.zeros((2, env.num_envs))
finished, n_finds = [[] for _ in range(N_WORLDS)], 0
for _ in range(500):
    moves = generator.integers(4, size=N_FISH)
    _, rewards, terminated, truncated, infos = env.step(np.tile(moves, N_WORLDS))
    returns += rewards
    search_times = np.maximum(search_times, [info.get("search_time", 0) for info in infos])
    n_finds += terminated.sum()
    for row in np.flatnonzero(terminated | truncated):
        search_times[row] += rewards[row] < 0  # The last step's infos are the next episode's.
        assert returns[row] == -search_times[row]
        assert terminated[row] != truncated[row]
        assert terminated[row] or search_times[row] == MAX_STEPS
        finished[row // N_FISH].append(int(search_times[row]))
        returns[row] = search_times[row] = 0

for world, times in enumerate(finished):
    print(f"world {world}: {len(times)} searches, the first {times[:8]}")
# All instances had the same moves, so two that shared a random stream would have equal times.
assert len({tuple(times) for times in finished}) == N_WORLDS
assert 0 < n_finds < sum(map(len, finished))
