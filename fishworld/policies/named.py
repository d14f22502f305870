"""`fishworld.policy`, the one place where a policy's form is looked at, and policies by name.

Text is parsed here, once. A name or a run folder becomes a `Named`, which code can also make.
"""

import dataclasses
import functools
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from fishworld import registry
from fishworld.baselines.learned.run_folder import DESCRIPTION, RunFolder, shipped_names
from fishworld.baselines.learned.stored_settings import is_baseline, shares_in, world_of_run
from fishworld.baselines.learned.user_networks import introduce
from fishworld.checks import import_extra, one_of
from fishworld.errors import BadTypeError, BadValueError, DoesNotFitError
from fishworld.importing import import_users_module
from fishworld.policies.baseline import Baseline
from fishworld.policies.functions import FunctionPolicy
from fishworld.policies.mapping import MixtureSampler
from fishworld.policies.randomness import class_if_loaded
from fishworld.policies.users import WrappedPolicy
from fishworld.policies.wrapped import Wrapper
from fishworld.protocols import Actor, Policy, PolicyLike
from fishworld.settings import Settings, policy_or_folder

_IMPORTABLE = re.compile(r"(.+\.py|[\w.]+):([\w.]+)")
_LOAD_NETWORK = "fishworld.baselines.learned.policy:load"


def policy(
    source: PolicyLike,
    wrapper: Wrapper | None = None,
    batched: bool | None = None,
    deterministic: bool = False,
    network: type[Any] | str | None = None,
) -> Policy:
    """Any policy as a `Policy`. Whatever takes a policy does this itself, with no options.

    `source` is a baseline's name, a run folder, `"module:attribute"`, a Stable-Baselines3 model or
    its `.zip`, a `Policy`, or a function. `wrapper` is the wrapper that a model or function was
    trained behind. `batched=True` says that a function can be called with a batch, and keeps a
    memory for each row. `deterministic` makes a trained policy take its likeliest action.
    `network` is the class of your own network, or `"module:Class"`, for a run trained with one.
    """
    one_of("batched", batched, (None, False, True))
    one_of("deterministic", deterministic, (False, True))
    source = policy_or_folder(source)
    name = None
    if isinstance(source, str):
        name = source
        source = _parse(source)
    if isinstance(source, Baseline):
        source = source.policy
    if network is not None:
        source = _with_network(source, network)
    has_batched = batched is not None

    if isinstance(source, Named):
        kind = f"{source.name}, a baseline or run folder"
        _refuse_options(kind, wrapper=wrapper is not None, batched=has_batched)
    if isinstance(source, Policy):
        if deterministic and hasattr(source, "likeliest"):
            source = source.likeliest()
            deterministic = False
        kind = "a function" if isinstance(source, FunctionPolicy) else source.name
        _refuse_options(
            f"{kind} that is a Policy already", batched=has_batched, deterministic=deterministic
        )
        return source if wrapper is None else WrappedPolicy(source, wrapper)
    if isinstance(source, class_if_loaded("stable_baselines3.common.base_class", "BaseAlgorithm")):
        _refuse_options("a Stable-Baselines3 model", batched=has_batched)
        models = import_extra("fishworld.policies.models", "train")
        return models.ModelPolicy(source, wrapper, deterministic, name)  # type: ignore[no-any-return]
    if isinstance(source, type):
        raise BadTypeError(
            f"{source.__name__} is a class: a policy is an object, {source.__name__}()"
        )
    if not callable(source):
        raise BadTypeError(
            "a policy must be a function, a name, a run folder, a Stable-Baselines3 model or a "
            f"fishworld.Policy, not {source!r:.80}"
        )
    _refuse_options("a function, which chooses for itself", deterministic=deterministic)
    return FunctionPolicy(source, wrapper, batched, name)


def _with_network(source: Any, network: type[Any] | str) -> "Named":
    if not isinstance(source, Named) or is_baseline(source.source):
        raise BadValueError("network can apply only to a run folder; leave it out")
    return dataclasses.replace(source, network=introduce(network))


def _refuse_options(kind: str, **is_given: bool) -> None:
    """Refuse any of these options that was given for a policy of this kind."""
    if given := [option for option in is_given if is_given[option]]:
        raise BadValueError(f"{' and '.join(given)} cannot apply to {kind}; leave it out")


def _parse(text: str) -> Any:
    """What a user's text stands for. A name that is also a run folder here is refused."""
    is_bare = os.sep not in text and "/" not in text
    if is_bare and Path(text, DESCRIPTION).exists() and is_baseline(text):
        raise BadValueError(
            f"{text!r} is both a baseline's name and a run folder here; write './{text}' for the "
            "folder, or rename it"
        )
    return _opened(text)


def _opened(text: str) -> Any:
    """The model, the imported object, or the name or folder that this text stands for."""
    path = Path(text).expanduser()
    if path.suffix == ".zip" and not path.is_dir():
        return import_extra("fishworld.policies.models", "train").load_model(path)
    if _IMPORTABLE.fullmatch(text) and not os.path.exists(text):  # noqa: PTH110
        return imported(text)
    return Named(text)


def imported(reference: str) -> Any:
    """What the user's `module:attribute` names."""
    module, _, name = reference.rpartition(":")
    found = import_users_module(module)
    try:
        return functools.reduce(getattr, name.split("."), found)
    except AttributeError as error:
        raise BadValueError(f"cannot load {reference}: {error}") from None


def homes_of(name: str) -> list[str]:
    """The ids that have a scripted policy of this name."""
    return [env for env in registry.ids() if name in registry.game(env).scripted]


@dataclasses.dataclass(frozen=True, eq=False)
class Named(Policy):
    """A scripted or shipped policy's name, or else a run folder.

    Which policy that is depends on the environment, so `playing` looks it up.
    """

    source: str
    deterministic: bool = False
    made_for: str | None = None
    made_with: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """The id and the settings that `baselines.make` was given."""
    network: type[Any] | None = None
    """The user's own class, which opens the run folder in whatever process this is sent to."""

    @property
    def name(self) -> str:
        return self.source

    @property
    def is_bare(self) -> bool:
        """Whether its source says all that there is to it."""
        return not (self.deterministic or self.made_with)

    def likeliest(self) -> "Named":
        """The same policy, taking its likeliest actions."""
        return dataclasses.replace(self, deterministic=True)

    def run(self, settings: Settings | None = None) -> RunFolder | None:
        """Its run folder, or None if it is scripted. An unknown name is refused."""
        games = [settings.game] if settings else map(registry.game, registry.ids())
        scripted: dict[str, Any] = {}
        for game in games:  # One by one, since looking at a game imports it.
            scripted |= game.scripted
            if self.source in scripted:
                return None
        if self.source in shipped_names():
            return RunFolder.open(self.source)
        if homes := homes_of(self.source):
            raise DoesNotFitError(f"{self.source!r} plays only in {', '.join(homes)}")
        if self.source and Path(self.source).expanduser().exists():
            return RunFolder.open(self.source)
        listed = ", ".join([*scripted, *shipped_names()])
        raise BadValueError(f"unknown policy {self.source!r}; give a run folder or one of {listed}")

    @property
    def usual_env(self) -> str:
        """The id that it is made for."""
        run = self.run()
        first_home = run.env if run else homes_of(self.source)[0]
        return registry.lookup(self.made_for or first_home).id

    def home(
        self, env: str | None, given: Mapping[str, Any], with_run: bool = True
    ) -> tuple[registry.Registration, dict[str, Any]]:
        """Where it plays unless `env` says, and the settings that it implies there.

        If `with_run`, a run folder implies those of its training, in the id that it was trained in.
        """
        registration = registry.lookup(self.usual_env if env is None else env)
        implied: dict[str, Any] = {}
        is_run_folder = not is_baseline(self.source) and not shares_in(self.source)
        run = self.run() if with_run and is_run_folder else None
        if run and run.env == registration.id:
            implied = world_of_run(run, given)
        if registration.game.implied:
            implied |= registration.game.implied(self, given)
        return registration, implied

    def playing(self, settings: Settings) -> Policy:
        """The scripted or trained policy itself, for these settings."""
        self._check_made_with(settings)
        if self.network is not None:
            introduce(self.network)
        if shares := shares_in(self.source):
            members = {Named(each).playing(settings): share for each, share in shares.items()}
            return MixtureSampler(members)
        run = self.run(settings)
        if run is not None:
            load = registry.load(settings.game.trained or _LOAD_NETWORK)
            return load(run, settings, self.deterministic)
        if self.deterministic:
            raise BadValueError(f"deterministic cannot apply to {self.source}, which is scripted")
        entry = settings.game.scripted[self.source]  # A game's table may hold any form.
        return policy(_opened(entry) if isinstance(entry, str) else entry)

    def start(self, settings: Settings, n_rows: int, seed: int) -> Actor:
        return self.playing(settings).start(settings, n_rows, seed)

    def is_just_text(self, settings: Settings) -> bool:
        """Whether, with these settings, its source alone stands for the same policy."""
        here = settings.as_keywords()
        fits = here | dict(self.made_with) == here
        return fits and not self.deterministic and self.network is None

    def _check_made_with(self, settings: Settings) -> None:
        here = settings.as_keywords()
        for name, value in self.made_with.items():
            if here.get(name) != value:
                raise DoesNotFitError(
                    f"this {self.source} was made for {name}={value!r:.40}, but here it is "
                    f"{here.get(name)!r:.40}; pass its name, which fits any settings"
                )


def as_named(source: PolicyLike) -> Named | None:
    """A parsed policy, or one that checked settings hold, if it is a name or a run folder."""
    if isinstance(source, str):
        return Named(source)
    return source if isinstance(source, Named) else None


def text_of(source: PolicyLike) -> str | None:
    """A policy's name or run folder, or None if it is an object, such as a function."""
    named = as_named(source)
    return named.source if named else None


def run_of(source: PolicyLike, settings: Settings | None = None) -> RunFolder | None:
    """A policy's run folder, if it has one. An unknown name is refused."""
    named = as_named(source)
    return named.run(settings) if named else None


def ready_to_play(
    source: PolicyLike, settings: Settings, live: Literal["function", "object"] = "function"
) -> Policy:
    """The policy that acts for a parsed one, or for one that these settings hold.

    Only an environment that the user steps holds bare callables, and those are `live`.
    """
    if named := as_named(source):
        return named.playing(settings)
    return source if isinstance(source, Policy) else FunctionPolicy(source, live=live)
