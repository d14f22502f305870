"""Settings and users' policies, in a module that workers and commands can import."""

SMALL = {"size": 9, "n_fish": 3}
BRIEF_TRAINING = {"steps": 2048, "checkpoint_steps": 1024, "n_envs": 8, "hidden": 16}


def restless(observations):
    """A batch's moves, which depend on all that each fish sees."""
    return (observations.astype(int) * range(observations.shape[1])).sum(axis=1) // 3 % 4


def one_at_a_time(observation):
    return int(restless(observation.reshape(1, len(observation)))[0])


def broken(observations):
    raise LookupError("no move comes to mind")
