"""`fishworld.policy`: the one place where a policy's form is looked at."""

import functools
import os
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from fishworld import registry
from fishworld.checks import import_extra, one_of
from fishworld.errors import BadTypeError, BadValueError
from fishworld.policies.baseline import Baseline
from fishworld.policies.functions import FunctionPolicy
from fishworld.policies.named import Named, refuse_if_ambiguous
from fishworld.policies.wrapped import Wrapped
from fishworld.protocols import Policy, PolicyLike
from fishworld.settings import Settings, policy_or_folder

_IMPORTABLE = re.compile(r"(.+\.py|[\w.]+):([\w.]+)")


def policy(
    source: PolicyLike,
    wrapper: Callable[[Any], Any] | None = None,
    batched: bool | None = None,
    deterministic: bool = False,
) -> Policy:
    """Any policy as a `Policy`. Whatever takes a policy does this itself, with no options.

    `source` is a baseline's name, a run folder, `"module:attribute"`, a Stable-Baselines3 model or
    its `.zip`, a `Policy`, or a function. `wrapper` is what a model or function saw the world
    through. `batched` is your word that a function is right for a batch, with a memory for each
    row. `deterministic` makes a trained policy take its likeliest action.
    """
    one_of("batched", batched, (None, False, True))
    one_of("deterministic", deterministic, (False, True))
    source, name = policy_or_folder(source), None
    if isinstance(source, str):
        name, source = source, _opened(source)
    if isinstance(source, Baseline):
        source = source.policy
    options = {"wrapper": wrapper is not None, "batched": batched is not None}
    options["deterministic"] = deterministic

    def allow(kind: str, *allowed: str) -> None:
        if refused := [
            option for option, given in options.items() if given and option not in allowed
        ]:
            raise BadValueError(f"{' and '.join(refused)} cannot apply to {kind}; leave it out")

    if isinstance(source, Named):
        allow(f"{source.name}, a baseline or run folder", "deterministic")
        return source.likeliest() if deterministic else source
    if isinstance(source, Policy):
        allow(f"{source.name}, which is a Policy already", "wrapper")
        return source if wrapper is None else Wrapped(source, wrapper)
    if _is_model(source):
        allow("a Stable-Baselines3 model", "wrapper", "deterministic")
        model = import_extra("fishworld.policies.models", "train").ModelPolicy
        return model(source, wrapper, deterministic, name)  # type: ignore[no-any-return]
    if isinstance(source, type):
        raise BadTypeError(
            f"{source.__name__} is a class: a policy is an object, {source.__name__}()"
        )
    if not callable(source):
        raise BadTypeError(
            "a policy must be a function, a name, a run folder, a Stable-Baselines3 model or a "
            f"fishworld.Policy, not {source!r:.80}"
        )
    allow("a function, which chooses for itself", "wrapper", "batched")
    return FunctionPolicy(source, wrapper, batched, name)


def _opened(text: str) -> Any:
    path = Path(text).expanduser()
    if path.suffix == ".zip" and not path.is_dir():
        return import_extra("fishworld.policies.models", "train").load_model(path)
    if _IMPORTABLE.fullmatch(text) and not os.path.exists(text):  # noqa: PTH110
        return imported(text)
    refuse_if_ambiguous(text)
    return Named(text)


def imported(reference: str) -> Any:
    """What the user's `module:attribute` names."""
    module, _, name = reference.rpartition(":")
    found = registry.import_users_module(module)
    try:
        return functools.reduce(getattr, name.split("."), found)
    except AttributeError as error:
        raise BadValueError(f"cannot load {reference}: {error}") from None


def _is_model(source: object) -> bool:
    base = sys.modules.get("stable_baselines3.common.base_class")
    return base is not None and isinstance(source, base.BaseAlgorithm)


def checked_settings(
    registration: registry.Registration, given: Mapping[str, Any], implied: Mapping[str, Any] = {}
) -> Any:
    """Settings whose texts are names or folders. Only `given` text may import or unpickle."""

    settings = registration.settings({**implied, **given})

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
            return value.name if isinstance(value, Policy) else value
        mix: dict[str, int] = {}
        for each, count in value.items():
            mix[plain(each) if plain(each) not in mix else f"{plain(each)} ({len(mix) + 1})"] = (
                count
            )
        return mix

    return {name: plain(value) for name, value in settings.as_keywords().items()}
