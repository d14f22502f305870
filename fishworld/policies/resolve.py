"""Policies together with settings: those that settings hold, and `baselines.make`."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from fishworld import registry
from fishworld.errors import BadTypeError
from fishworld.grid.settings import GridSettings
from fishworld.policies.baseline import Baseline
from fishworld.policies.functions import FunctionPolicy
from fishworld.policies.mapping import MixtureSampler
from fishworld.policies.named import Named, as_named, ready_to_play
from fishworld.policies.named import imported as imported
from fishworld.policies.named import policy as policy
from fishworld.protocols import Policy, PolicyLike
from fishworld.settings import Settings, each_policy

_WHO_IS_MOVED = ("n_focal", "others", "partner")
"""A baseline fits an environment whatever these settings are."""


def make(
    name: str | os.PathLike[str],
    seed: int | None = None,
    *,
    env: Any = None,
    deterministic: bool = False,
    network: type[Any] | str | None = None,
    **settings: Any,
) -> Baseline:
    """A baseline or run folder as a function from observations to actions.

    `env` is the environment that it will play in, of any interface and wrapped or not, or else an
    id, whose `settings` you then give. Without it, a name plays in the first environment that has
    it, and a run folder in the one that it learned. A trained policy samples its actions, or takes
    the likeliest if `deterministic`. `network` is as in `fishworld.policy`.
    """
    named = as_named(policy(name, network=network))
    if named is None:
        raise BadTypeError(f"baselines.make takes a name or a run folder, not {name!r}")
    is_id = env is None or isinstance(env, str)
    if not is_id:
        its_settings = _settings_of(env)
        env = its_settings.env
        settings = parsed(env, _changed_from_defaults(its_settings)) | settings
    registration, implied = named.home(env, settings, with_run=is_id)
    checked = checked_settings(registration, settings, implied)
    made_with = {
        key: value
        for key, value in checked.as_keywords().items()
        if key in settings and key not in _WHO_IS_MOVED
    }
    named = Named(named.source, deterministic, env, made_with, named.network)
    playing = named.playing(checked)
    return Baseline(named, playing, checked, seed, _own_share(playing, checked))


def _own_share(playing: Policy, settings: Settings) -> float | None:
    """The expected share of a focal fish's co-players that follow this trained policy."""
    identity = getattr(playing, "identity", None)
    if identity is None or not isinstance(settings, GridSettings) or settings.n_fish == 1:
        return None
    n_alike: float = settings.n_focal - 1
    for source, count in settings.mix:
        if count:
            n_alike += count * _share_with(identity, source, settings)
    return n_alike / (settings.n_fish - 1)


def _share_with(identity: int, source: PolicyLike, settings: Settings) -> float:
    """The share of this policy's agents that follow the network with this identity."""
    playing = ready_to_play(source, settings)
    if isinstance(playing, MixtureSampler):
        shares = playing.shares.items()
        return sum(share * _share_with(identity, member, settings) for member, share in shares)
    return float(getattr(playing, "identity", None) == identity)


def _changed_from_defaults(settings: Settings) -> dict[str, Any]:
    defaults = registry.settings_for(settings.env).as_keywords()
    return {key: value for key, value in settings.as_keywords().items() if value != defaults[key]}


def unwrapped_envs(env: Any) -> Sequence[Any]:
    """The environments inside `env`, whatever wrappers and vectors of them lie between."""
    base = env.unwrapped
    return base.get_attr("unwrapped") if hasattr(base, "get_attr") else [base]


def _settings_of(env: Any) -> Settings:
    """The settings of an environment of any interface, wrapped or not."""
    inner_envs = dict.fromkeys(unwrapped_envs(env) if hasattr(env, "unwrapped") else [env])
    found: list[Any] = [getattr(inner, "settings", None) for inner in inner_envs]
    first = found[0]
    if not isinstance(first, Settings):
        raise BadTypeError(f"expected one of Fishworld's environments, not {env!r:.80}")
    if any(described(each) != described(first) for each in found[1:]):
        raise BadTypeError(f"the environments inside {env!r:.80} have different settings")
    return first


def checked_settings(
    registration: registry.Registration, given: Mapping[str, Any], implied: Mapping[str, Any] = {}
) -> Any:
    """An id's settings, in which any text that is left is a policy's name or run folder.

    What a run folder has `implied` is never parsed, since parsing may import or unpickle.
    """
    settings = registration.settings({**implied, **given})

    def parse(source: PolicyLike) -> PolicyLike:
        found = policy(source)
        if (named := as_named(found)) and named.is_just_text(settings):
            return named.source  # So that it is numbered, and moved, as its name is.
        is_bare_function = callable(source) and isinstance(found, FunctionPolicy)
        return source if is_bare_function else found

    def is_default_name(name: str) -> bool:
        """To spell out a default changes nothing, even beside a run folder of that name."""
        value = getattr(settings, name)
        default = registration.defaults.get(name, getattr(type(settings), name, None))
        return isinstance(value, str) and value == default and value in settings.game.scripted

    typed = [name for name in settings.policy_holders() if name in given or name not in implied]
    return settings.with_policies(parse, [name for name in typed if not is_default_name(name)])


def parsed(env_id: str, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Keywords whose text has been parsed before, in a form that will not be parsed again."""
    holders = registry.game(env_id).settings.policy_holders()
    return {
        name: each_policy(value, lambda it: as_named(it) or it) if name in holders else value
        for name, value in keywords.items()
    }


def frozen(source: PolicyLike) -> PolicyLike:
    """A function among the settings, as a policy that calls only copies of it."""
    return source if isinstance(source, str) else policy(source)


def described(settings: Settings) -> dict[str, Any]:
    """The settings as JSON values, with each policy among them given by its name."""
    return {name: _described(value) for name, value in settings.as_keywords().items()}


def _described(value: Any) -> Any:
    if isinstance(value, Policy):
        return value.name
    if not isinstance(value, Mapping):
        return value
    counts: dict[str, int] = {}
    for member, count in value.items():
        name = _described(member)
        if name in counts:  # Two policies share a name.
            name = f"{name} ({len(counts) + 1})"
        counts[name] = count
    return counts
