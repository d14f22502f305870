"""From users' keywords to a batch of environments, with its background agents."""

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
_LIMITS = ("max_steps", "max_episode_steps", "max_cycles")
_ATTRIBUTES = (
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
    """Its agents are the focal ones. If `live`, functions that move the rest are not copied."""
    n_envs = whole_number("the number of environments", n_envs, 1, MAX_ENVS)
    threads = min(whole_number("threads", threads, 1, MAX_THREADS), n_envs)
    settings = settings if live else settings.with_policies(frozen)
    with first_of(threads):
        env = _checked_env(settings, -(-n_envs // threads))
    if threads > 1:
        if not (env.background or all(isinstance(each, str) for each in settings.policies())):
            raise BadValueError("with threads, a partner must be a name or a run folder")
        fits_in_memory(
            f"{n_envs:,} environments", 4 * threads * env.new_timestep().observations.nbytes
        )
        sizes = [(n_envs + number) // threads for number in range(threads - 1)]
        env = Threaded([*(_checked_env(settings, size) for size in sizes), env])
    return WithBackground(env) if any(count for _, count in env.background) else env


def _checked_env(settings: Settings, n_envs: int) -> BatchedEnv:
    env = settings.game.make_env(settings, n_envs)
    if not isinstance(env, BatchedEnv):
        raise BadTypeError(
            f"{settings.env}'s make_env must return a fishworld.NumpyEnv or BatchedEnv, not {env!r}"
        )
    if missing := [name for name in _ATTRIBUTES if not hasattr(env, name)]:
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
    """For one agent, or `many`. The libraries' names for `max_steps` count too."""
    registration, values = registry.lookup(env_id), dict(keywords)
    kind = registration.game.settings
    limits = {name: values.pop(name) for name in _LIMITS if name in values}
    limits = {
        name: whole_number(name, n, 1, MAX_STEP_LIMIT)
        for name, n in limits.items()
        if n is not None
    }
    if len(set(limits.values())) > 1:
        raise BadValueError(f"{limits} disagree, but they are names for one setting")
    if limits and hasattr(kind, "max_steps"):
        values["max_steps"] = min(limits.values())
    if many:
        values = kind.for_many_agents({**registration.defaults, **values})
    env = make_env(checked_settings(registration, values), n_envs, live=True, threads=threads)
    if limits:
        env.step_limit = min(limits.values())
    if env.n_agents != 1 and not many:
        raise BadValueError(
            f"a Gymnasium environment moves one agent, but here there are {env.n_agents}; "
            + "set n_focal to 1, or " * hasattr(kind, "n_focal")
            + "use fishworld.parallel_env or fishworld.Simulator"
        )
    return env
