"""Policies and the worlds that they play in: among the settings, and for `baselines.make`."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from fishworld import registry
from fishworld.errors import BadTypeError
from fishworld.policies.baseline import Baseline
from fishworld.policies.functions import FunctionPolicy
from fishworld.policies.named import Named, refuse_if_ambiguous
from fishworld.policies.named import imported as imported
from fishworld.policies.named import policy as policy
from fishworld.protocols import Policy, PolicyLike
from fishworld.settings import Settings, policies_in

_WHO_IS_MOVED = ("n_focal", "others", "partner")


def make(
    name: str | os.PathLike[str],
    seed: int | None = None,
    *,
    env: Any = None,
    deterministic: bool = False,
    **settings: Any,
) -> Baseline:
    """A baseline or run folder as a function from observations to actions.

    `env` is the environment that it will play in, of any interface and wrapped or not, or else an
    id, whose `settings` you then give. Without it, a name plays in the first environment that has
    it, and a run folder in the one that it learned. A trained policy samples its actions, or takes
    the likeliest if `deterministic`.
    """
    named = policy(name)
    if not isinstance(named, Named):
        raise BadTypeError(f"baselines.make takes a name or a run folder, not {name!r}")
    is_id = env is None or isinstance(env, str)
    if not is_id:
        own = _settings_of(env)
        env, usual = own.env, registry.settings_for(own.env).as_keywords()
        settings = {key: it for key, it in own.as_keywords().items() if it != usual[key]} | settings
    registration, implied = named.home(env, settings, with_run=is_id)
    world = checked_settings(registration, settings, implied)
    given = {key: value for key, value in world.as_keywords().items() if key in settings}
    made_with = {key: value for key, value in given.items() if key not in _WHO_IS_MOVED}
    named = Named(named.source, deterministic, env, made_with)
    return Baseline(named, named.playing(world), world, seed)


def worlds_in(env: Any) -> Sequence[Any]:
    """The environments inside `env`, whatever wrappers and vectors of them lie between."""
    base = env.unwrapped
    return base.get_attr("unwrapped") if hasattr(base, "get_attr") else [base]


def _settings_of(env: Any) -> Settings:
    worlds = dict.fromkeys(worlds_in(env) if hasattr(env, "unwrapped") else [env])
    first, *rest = list[Any](getattr(world, "settings", None) for world in worlds)
    if not isinstance(first, Settings):
        raise BadTypeError(f"expected one of Fishworld's environments, not {env!r:.80}")
    if any(described(each) != described(first) for each in rest):
        raise BadTypeError(f"the worlds of {env!r:.80} have different settings")
    return first


def checked_settings(
    registration: registry.Registration, given: Mapping[str, Any], implied: Mapping[str, Any] = {}
) -> Any:
    """Settings whose texts are names or folders. Only `given` text may import or unpickle."""
    settings = registration.settings({**implied, **given})
    for name in settings.policy_holders():
        for each in policies_in(given.get(name)):
            refuse_if_ambiguous(each)

    def opened(source: PolicyLike) -> PolicyLike:
        resolved = policy(source)
        if isinstance(resolved, Named) and resolved.is_just_a_name(settings):
            return resolved.source  # So that it is numbered, and moved, as its name is.
        stays_text = isinstance(source, str) and isinstance(resolved, Named)
        is_function = callable(source) and isinstance(resolved, FunctionPolicy)
        return source if stays_text or is_function else resolved

    return settings.with_policies(opened, given)


def frozen(source: PolicyLike) -> PolicyLike:
    """A function among the settings, as a policy that calls only copies of it."""
    return source if isinstance(source, str) else policy(source)


def companion(source: PolicyLike, settings: Settings, *, as_it_is: bool = False) -> Policy:
    """The policy of a background agent or partner. A batched function follows later updates."""
    if isinstance(source, str | Named):
        return (Named(source) if isinstance(source, str) else source).playing(settings)
    return (
        source
        if isinstance(source, Policy)
        else FunctionPolicy(source, live="object" if as_it_is else "function")
    )


def described(settings: Settings) -> dict[str, Any]:
    """The settings as JSON values, with each policy among them given by its name."""

    def plain(value: Any) -> Any:
        if not isinstance(value, Mapping):
            value = value.name if isinstance(value, Policy) else value
            return str(value) if isinstance(value, str) else value
        mix: dict[str, int] = {}
        for each, count in value.items():
            mix[plain(each) if plain(each) not in mix else f"{plain(each)} ({len(mix) + 1})"] = (
                count
            )
        return mix

    return {name: plain(value) for name, value in settings.as_keywords().items()}
