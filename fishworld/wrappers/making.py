"""Making a view for an environment of any interface, once it is known to fit."""

import re
from typing import Any

from gymnasium import spaces
from gymnasium.vector import VectorEnv

from fishworld.errors import BadValueError
from fishworld.grid.observation import observation_length
from fishworld.grid.settings import GridSettings
from fishworld.wrappers.features import FeaturesView
from fishworld.wrappers.views import ADVICE, GridView, MapView, View


def new_view(name: str, env: Any, n_rows: int, **options: Any) -> View:
    """A view of an environment whose observations begin as the search world's do."""
    base = env.unwrapped
    if hasattr(base, "get_attr"):  # SyncVectorEnv and AsyncVectorEnv
        base = base.get_attr("unwrapped")[0]
    settings, space = getattr(base, "settings", None), _one_agents(env, "observation_space")
    if not (
        isinstance(settings, GridSettings)
        and isinstance(space, spaces.Box)
        and len(space.shape) == 1
        and space.shape == _one_agents(base, "observation_space").shape
        and space.shape[0] >= observation_length(settings.sensor_range)
    ):
        raise BadValueError(
            f"this wrapper needs Fishworld's own observations of fish, not those of {space}; "
            + ADVICE
        )
    if name == "grid":
        return GridView(settings, space, n_rows)
    _refuse_skipping(env)
    if name == "features":
        actions = _one_agents(env, "action_space")
        if actions != _one_agents(base, "action_space"):
            raise BadValueError(f"Features turns the world's own actions, not {actions}; {ADVICE}")
        return FeaturesView(settings, space, n_rows, actions, **options)
    return MapView(settings, space, n_rows, name)


def _refuse_skipping(env: Any) -> None:
    """No observation shows that others were skipped, but the libraries' names for it all do."""
    while (inner := vars(env).get("env")) is not None:
        if re.search("skip|repeat_?action", type(env).__name__, re.IGNORECASE):
            raise BadValueError(
                f"a map needs every observation, but {type(env).__name__} skips some; {ADVICE}"
            )
        env = inner


def _one_agents(env: Any, kind: str) -> Any:
    space = getattr(env, f"single_{kind}" if isinstance(env, VectorEnv) else kind)
    return space(env.possible_agents[0]) if callable(space) else space
