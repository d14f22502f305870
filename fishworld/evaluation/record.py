"""`fishworld.record`: a policy's episodes as a Minari dataset."""

import collections
import contextlib
import dataclasses
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from fishworld import __version__
from fishworld.baselines.learned.stored_settings import absolute
from fishworld.checks import import_extra, whole_number
from fishworld.errors import BadValueError
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.progress import progress_bar
from fishworld.evaluation.rollout import Rollout
from fishworld.policies.resolve import described
from fishworld.protocols import PolicyLike, Timestep

DEFAULT_EPISODES = 1_000
MAX_EPISODES = 10**7


def record(
    policy: PolicyLike,
    dataset: str,
    *,
    episodes: int | None = None,
    progress: bool = False,
    **arguments: Any,
) -> Any:
    """Save episodes as a new Minari dataset, with an id like `fishworld/social-v0`, and load it.

    The other arguments are those of `evaluate`, and so are the episodes that are played. Each focal
    agent's part is one Minari episode: that of agent a in episode k has id `k * n_focal + a`.
    Observations, actions and rewards are stored exactly as they were played.
    """
    minari: Any = import_extra("minari", "record")
    episodes = whole_number(
        "episodes", DEFAULT_EPISODES if episodes is None else episodes, 1, MAX_EPISODES
    )
    plan = Plan.of(policy, episodes=episodes, **arguments)
    _write(minari, dataset, plan, progress)
    return minari.load_dataset(dataset)


def _write(minari: Any, dataset: str, plan: Plan, progress: bool) -> None:
    n_episodes = plan.episodes * plan.n_agents
    with (
        _new_dataset(minari, dataset) as folder,
        progress_bar(f"recording {plan.name}", n_episodes, progress) as show_progress,
    ):

        def buffers() -> Iterator[Any]:
            played = (each for chunk in plan.chunks() for each in _play(plan, chunk))
            for n_done, episode in enumerate(played, 1):
                yield minari.data_collector.EpisodeBuffer(**episode.as_arrays())
                show_progress(n_done)

        _new_storage(minari, folder, dataset, plan).update_episodes(buffers())


def _new_storage(minari: Any, folder: Path, dataset: str, plan: Plan) -> Any:
    """An empty Minari storage, with all that is needed to repeat the recording."""
    settings = plan.settings.with_policies(absolute)
    spec = gymnasium.spec(settings.env)
    spec = dataclasses.replace(spec, kwargs=spec.kwargs | settings.as_keywords())
    # Only names and folders are kept, so that opening a dataset runs none of its maker's code.
    only_names = all(isinstance(policy, str) for policy in settings.policies())
    env = Rollout(plan, range(1)).env
    storage = minari.dataset.minari_storage.MinariStorage.new(
        folder,
        env.observation_space,
        env.action_space,
        env_spec=spec if plan.n_agents == 1 and only_names else None,
        jpeg_encoding=False,  # Minari would compress, with loss, whatever looks like an image.
    )
    made_by = {
        "version": __version__,
        "env": settings.env,
        "settings": described(settings),
        "seed": plan.seed,
        "deterministic": plan.policy.sampling == "deterministic",
    }
    storage.update_metadata(
        {
            "dataset_id": dataset,
            "minari_version": minari.__version__,
            "algorithm_name": plan.name,
            "fishworld": json.loads(json.dumps(made_by)),
        }
    )
    return storage


class _Episode:
    """One agent's episode as it is played. It has one more observation than it has steps."""

    def __init__(self, first_observation: NDArray[Any]) -> None:
        self._columns: dict[str, list[Any]] = collections.defaultdict(list)
        self._columns["observations"].append(first_observation.copy())

    def add(self, action: NDArray[Any], timestep: Timestep, row: int) -> None:
        self._columns["actions"].append(action)
        self._columns["observations"].append(timestep.observations[row].copy())
        self._columns["rewards"].append(timestep.rewards[row])
        self._columns["terminations"].append(timestep.terminated[row])
        self._columns["truncations"].append(timestep.truncated[row])

    def as_arrays(self) -> dict[str, Any]:
        """The arguments of Minari's `EpisodeBuffer`."""
        arrays = {name: np.array(values) for name, values in self._columns.items()}
        return {**arrays, "infos": {}}  # Minari cannot print an episode that has no infos at all.


def _play(plan: Plan, episodes: range) -> Iterator[_Episode]:
    """Each focal agent's episode, in the order of their ids. They end in any order."""
    rollout = Rollout(plan, episodes)
    timestep = rollout.timestep
    playing: dict[int, _Episode] = {}  # By the agent's row in the batch.
    finished: dict[int, _Episode] = {}  # By id.
    next_id = 0
    for _ in rollout:
        for row in np.flatnonzero(rollout.first.repeat(plan.n_agents)).tolist():
            playing[row] = _Episode(timestep.observations[row])
        actions = _step_with_storable_actions(rollout)
        for row, episode in list(playing.items()):
            episode.add(actions[row], timestep, row)
            if timestep.terminated[row] or timestep.truncated[row]:
                slot, agent = divmod(row, plan.n_agents)
                finished[rollout.occupants[slot] * plan.n_agents + agent] = playing.pop(row)
        while next_id in finished:
            yield finished.pop(next_id)
            next_id += 1


def _step_with_storable_actions(rollout: Rollout) -> NDArray[Any]:
    """Take the next step, and return its actions in the type of the action space.

    A policy may give more digits than that type holds. They are rounded before they are played, so
    that each stored action is exactly the one that led to the stored reward.
    """
    actions = rollout.actions.astype(rollout.env.action_space.dtype)
    if actions.dtype.kind == "f":
        rollout.actions = actions.astype(rollout.actions.dtype)
    rollout.step()
    return actions


@contextlib.contextmanager
def _new_dataset(minari: Any, dataset: str) -> Iterator[Path]:
    """Yields a folder for the data, which takes the dataset's name only once it is whole."""
    try:
        namespace, _, _ = minari.dataset.minari_dataset.parse_dataset_id(dataset)
    except (TypeError, ValueError):
        raise BadValueError(
            f"dataset must be an id such as 'social-v0' or 'fishworld/social-v0', not {dataset!r}"
        ) from None
    root = minari.storage.get_dataset_path()
    if (root / dataset).exists():
        raise FileExistsError(
            f"the dataset {dataset} already exists in {root}; choose another name or version"
        )
    with tempfile.TemporaryDirectory(prefix=".recording-", dir=root) as hidden:
        draft = Path(hidden, "dataset")
        draft.mkdir()
        yield draft / "data"
        if namespace is not None and namespace not in minari.namespace.list_local_namespaces():
            minari.namespace.create_namespace(namespace)
        draft.rename(root / dataset)  # This fails if another dataset has come there meanwhile.
