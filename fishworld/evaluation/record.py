"""`fishworld.record`: a policy's episodes as a Minari dataset."""

import contextlib
import dataclasses
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from fishworld import __version__
from fishworld.baselines.learned.stored_settings import absolute
from fishworld.checks import import_extra, whole_number
from fishworld.errors import BadValueError
from fishworld.evaluation.execution import progress_bar
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.rollout import Rollout
from fishworld.policies.audit import NeedsPlainLoopError
from fishworld.policies.resolve import described
from fishworld.protocols import PolicyLike

DEFAULT_EPISODES = 1_000
MAX_EPISODES = 10**7


def record(
    policy: PolicyLike,
    dataset: str,
    *,
    episodes: int | None = None,
    progress: bool = False,
    **world: Any,
) -> Any:
    """Save episodes as a new Minari dataset, with an id like `fishworld/social-v0`, and load it.

    The other arguments are those of `evaluate`, and so are the worlds or games that are played.
    Each focal agent has an episode: that of agent a in world k has id `k * n_focal + a`.
    """
    minari: Any = import_extra("minari", "record")
    episodes = whole_number(
        "episodes", DEFAULT_EPISODES if episodes is None else episodes, 1, MAX_EPISODES
    )
    plan = Plan.of(policy, episodes=episodes, **world)
    try:
        _write(minari, dataset, plan, progress)
    except NeedsPlainLoopError:
        _write(minari, dataset, dataclasses.replace(plan, plain=True), progress)
    return minari.load_dataset(dataset)


def _write(minari: Any, dataset: str, plan: Plan, progress: bool) -> None:
    with _new_dataset(minari, dataset) as folder:
        settings, example = plan.settings.with_policies(absolute), Rollout(plan, range(1)).env
        spec = gymnasium.spec(settings.env)
        spec = dataclasses.replace(spec, kwargs=spec.kwargs | settings.as_keywords())
        # Only names and folders are kept, so that opening a dataset runs none of its maker's code.
        is_recoverable = plan.n_agents == 1 and all(
            isinstance(each, str) for each in settings.policies()
        )
        storage = minari.dataset.minari_storage.MinariStorage.new(
            folder,
            example.observation_space,
            example.action_space,
            spec if is_recoverable else None,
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
        with progress_bar(
            f"recording {plan.name}", plan.episodes * plan.n_agents, progress
        ) as show:

            def buffers() -> Iterator[Any]:
                played = (each for chunk in plan.chunks() for each in _episodes(plan, chunk))
                for n_done, episode in enumerate(played, 1):
                    yield minari.data_collector.EpisodeBuffer(**episode)
                    show(n_done)

            storage.update_episodes(buffers())


def _episodes(plan: Plan, worlds: range) -> Iterator[dict[str, Any]]:
    """Each focal agent's episode, world after world. It has one more observation than steps."""
    rollout, n_agents = Rollout(plan, worlds), plan.n_agents
    out, dtype = rollout.timestep, rollout.env.action_space.dtype
    playing: dict[int, list[Any]] = {}
    finished: dict[int, list[Any]] = {}
    n_given = 0
    for _ in rollout:
        for row in np.flatnonzero(rollout.first.repeat(n_agents)).tolist():
            playing[row] = [out.observations[row].copy()]
        actions = rollout.actions.astype(dtype)
        rollout.step()
        for row, steps in list(playing.items()):
            steps.append(
                (out.observations[row].copy(), actions[row], *(part[row] for part in out[1:4]))
            )
            if out.terminated[row] or out.truncated[row]:
                slot, agent = divmod(row, n_agents)
                finished[rollout.occupants[slot] * n_agents + agent] = playing.pop(row)
        while n_given in finished:
            first, *steps = finished.pop(n_given)
            seen, *rest = map(np.array, zip(*steps, strict=True))
            names = "actions", "rewards", "terminations", "truncations"
            # Minari cannot print an episode that has no infos at all.
            yield {"observations": np.concatenate([first[None], seen]), "infos": {}} | dict(
                zip(names, rest, strict=True)
            )
            n_given += 1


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
