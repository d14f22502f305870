"""`fishworld.record`: a policy's episodes as a Minari dataset."""

import contextlib
import dataclasses
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from fishworld import __version__
from fishworld.baselines.learned.stored_settings import with_absolute_folders
from fishworld.baselines.signalling import game_for, plays_signalling
from fishworld.checks import MAX_SEED, import_extra, one_of, whole_number
from fishworld.envs.search import env as engine
from fishworld.envs.signalling.settings import GAMES
from fishworld.errors import BadValueError
from fishworld.evaluation import signalling
from fishworld.evaluation.episodes import Episode, fish_episodes, game_episodes
from fishworld.evaluation.execution import progress_bar
from fishworld.evaluation.subject import Subject, describe
from fishworld.grid.settings import WORLDS, PolicyLike

DEFAULT_EPISODES = 1_000
MAX_EPISODES = 10**7


class _Source(NamedTuple):
    env: str
    settings: dict[str, Any]
    spaces: tuple[gymnasium.Space[Any], gymnasium.Space[Any]]
    """Of observations, and of actions."""
    is_recoverable: bool
    """Whether `gymnasium.make` can rebuild the environment from the settings."""
    n_agents: int
    episodes: Iterator[Episode]


def record(
    policy: PolicyLike,
    dataset: str,
    *,
    env: str | None = None,
    episodes: int = DEFAULT_EPISODES,
    seed: int = 0,
    deterministic: bool = False,
    progress: bool = False,
    **settings: Any,
) -> Any:
    """Save episodes as a new Minari dataset, with an id like `fishworld/social-v0`, and load it.

    The other arguments are those of `evaluate`, and so are the worlds or games that are played.
    Each focal fish's search is an episode: that of fish f in world k has id `k * n_focal + f`.
    """
    minari: Any = import_extra("minari", "record")
    one_of("env", env, (*WORLDS, *GAMES, None))
    seed = whole_number("seed", seed, 0, MAX_SEED)
    episodes = whole_number("episodes", episodes, 1, MAX_EPISODES)
    with _new_dataset(minari, dataset) as folder:
        kind = _player if plays_signalling(policy, env) else _fish
        source = kind(policy, env, episodes, seed, deterministic, settings)
        spec = dataclasses.replace(gymnasium.spec(source.env), kwargs=source.settings)
        storage = minari.dataset.minari_storage.MinariStorage.new(
            folder, *source.spaces, spec if source.is_recoverable else None
        )
        made_by: dict[str, Any] = {
            "version": __version__,
            "env": source.env,
            "settings": source.settings,
        }
        made_by |= {"seed": seed, "deterministic": deterministic}
        storage.update_metadata(
            {
                "dataset_id": dataset,
                "minari_version": minari.__version__,
                "algorithm_name": describe(policy),
                "fishworld": json.loads(json.dumps(made_by, default=describe)),
            }
        )
        label = f"recording {describe(policy)}"
        with progress_bar(label, episodes * source.n_agents, progress) as show:

            def buffers() -> Iterator[Any]:
                for n_done, episode in enumerate(source.episodes, 1):
                    arrays = {name: np.array(steps) for name, steps in vars(episode).items()}
                    yield minari.data_collector.EpisodeBuffer(**arrays)
                    show(n_done)

            storage.update_episodes(buffers())
    return minari.load_dataset(dataset)


def _fish(
    policy: PolicyLike,
    env: str | None,
    count: int,
    seed: int,
    deterministic: bool,
    settings: dict[str, Any],
) -> _Source:
    subject = Subject.of(policy, count, env, deterministic, **settings)
    world = subject.world
    return _Source(
        subject.env,
        with_absolute_folders(world.as_keywords()),
        (engine.observation_space(world), engine.action_space()),
        world.n_focal == 1 and not callable(world.others),
        world.n_focal,
        fish_episodes(subject, seed, count),
    )


def _player(
    policy: PolicyLike,
    env: str | None,
    count: int,
    seed: int,
    deterministic: bool,
    settings: dict[str, Any],
) -> _Source:
    env, game = game_for(policy, env, settings)
    play, _ = signalling.plan(policy, game, deterministic)
    example = gymnasium.make(env, **game.as_keywords() | {"partner": None})
    return _Source(
        env,
        {"game": env, **with_absolute_folders(game.as_keywords())},
        (example.observation_space, example.action_space),
        not callable(game.partner),
        1,
        game_episodes(play, seed, count),
    )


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
