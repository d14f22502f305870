"""From users' keywords to a batch of environments, with their co-players."""

from collections.abc import Mapping
from typing import Any

from fishworld import registry
from fishworld.checks import first_of, fits_in_memory, whole_number
from fishworld.envs.background import WithBackground
from fishworld.envs.threaded import Threaded
from fishworld.errors import BadTypeError, BadValueError
from fishworld.policies.resolve import checked_settings, frozen
from fishworld.protocols import BatchedEnv
from fishworld.settings import Settings

MAX_ENVS = 10**8
MAX_THREADS = 256
MAX_STEP_LIMIT = 10**9
_STEP_LIMIT_NAMES = ("max_steps", "max_episode_steps", "max_cycles")
"""Ours, Gymnasium's and PettingZoo's."""
_REQUIRED_ATTRIBUTES = (
    "settings",
    "n_envs",
    "n_agents",
    "observation_space",
    "action_space",
    "info_name",
    "state_space",
    "step_limit",
)


def make_env(
    settings: Settings, n_envs: int, *, live: bool = False, threads: int = 1
) -> BatchedEnv:
    """A batch whose agents are the focal ones, and which moves their co-players itself.

    If `live`, a batched function among the co-players is called itself, and so follows updates.
    """
    n_envs = whole_number("the number of environments", n_envs, 1, MAX_ENVS)
    threads = min(whole_number("threads", threads, 1, MAX_THREADS), n_envs)
    if not live:
        settings = settings.with_policies(frozen)
    env = game_env(settings, n_envs) if threads == 1 else _threaded_env(settings, n_envs, threads)
    has_background = any(count for _, count in env.background)
    return WithBackground(env) if has_background else env


def _threaded_env(settings: Settings, n_envs: int, threads: int) -> Threaded:
    sizes = [(n_envs + number) // threads for number in range(threads)]
    with first_of(threads):
        largest = game_env(settings, sizes.pop())
    if not (largest.background or all(isinstance(each, str) for each in settings.policies())):
        raise BadValueError("with threads, a partner must be a name or a run folder")
    observation_bytes = threads * largest.new_timestep().observations.nbytes
    fits_in_memory(f"{n_envs:,} environments", 4 * observation_bytes)
    return Threaded([*(game_env(settings, size) for size in sizes), largest])


def game_env(settings: Settings, n_envs: int) -> BatchedEnv:
    """The batch that the `Game` makes, checked. Its `background` agents are not yet moved."""
    env = settings.game.make_env(settings, n_envs)
    if not isinstance(env, BatchedEnv):
        raise BadTypeError(
            f"{settings.env}'s make_env must return a fishworld.NumpyEnv or BatchedEnv, not {env!r}"
        )
    if missing := [name for name in _REQUIRED_ATTRIBUTES if not hasattr(env, name)]:
        raise BadTypeError(f"{type(env).__name__}.__init__ must set {', '.join(missing)}")
    if not isinstance(env.background, list | tuple):
        raise BadTypeError(
            f"{type(env).__name__}.background must list policies with their counts; "
            "if it is something of your own, rename it"
        )
    if limit := getattr(settings, "max_steps", None):
        env.step_limit = limit
    return env


def from_keywords(
    env_id: str, n_envs: int, keywords: Mapping[str, Any], *, many: bool, threads: int = 1
) -> BatchedEnv:
    """The batch behind an interface for one agent, or for `many`, from the user's keywords."""
    registration = registry.lookup(env_id)
    kind = registration.game.settings
    step_limit = _step_limit_in(keywords)
    values = {name: value for name, value in keywords.items() if name not in _STEP_LIMIT_NAMES}
    if step_limit and hasattr(kind, "max_steps"):
        values["max_steps"] = step_limit
    if many:
        values = _for_many_agents(registration, values)

    env = make_env(checked_settings(registration, values), n_envs, live=True, threads=threads)
    if step_limit:
        env.step_limit = step_limit
    if env.n_agents != 1 and not many:
        advice = "use fishworld.parallel_env or fishworld.Simulator"
        if hasattr(kind, "n_focal"):
            advice = f"set n_focal to 1, or {advice}"
        raise BadValueError(
            f"a Gymnasium environment moves one agent, but here there are {env.n_agents}; {advice}"
        )
    return env


def _step_limit_in(keywords: Mapping[str, Any]) -> int | None:
    """The step limit that these keywords give, under any of its names."""
    limits = {
        name: whole_number(name, keywords[name], 1, MAX_STEP_LIMIT)
        for name in _STEP_LIMIT_NAMES
        if keywords.get(name) is not None
    }
    if len(set(limits.values())) > 1:
        raise BadValueError(f"{limits} disagree, but they are names for one setting")
    return next(iter(limits.values()), None)


def _for_many_agents(registration: registry.Registration, given: dict[str, Any]) -> dict[str, Any]:
    """The keywords, with as many agents made focal as the user and the id's defaults leave free.

    An id's default policy for co-players is no request for any. A mix with counts is, and so is a
    count of agents that have a role of their own.
    """
    kind = registration.game.settings
    defaults = {
        name: value
        for name, value in registration.defaults.items()
        if name not in kind.policy_holders() or isinstance(value, Mapping)
    }
    roles = getattr(kind, "role_counts", ())
    n_with_roles = sum(defaults.pop(name, 0) for name in roles if name not in given)

    asked = defaults | given
    values: dict[str, Any] = kind.for_many_agents(asked)
    if n_with_roles and "n_focal" not in asked:
        n_fish = values.get("n_fish", kind.n_fish)
        values["n_focal"] = min(values["n_focal"], n_fish - n_with_roles)
    return values
