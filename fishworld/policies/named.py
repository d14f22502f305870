"""`fishworld.policy`: the one place where a policy's form is looked at, and names and folders."""

import dataclasses
import functools
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fishworld import registry
from fishworld.baselines.learned.run_folder import DESCRIPTION, RunFolder, shipped_names
from fishworld.baselines.learned.stored_settings import is_baseline, shares_in, world_of_run
from fishworld.checks import import_extra, one_of
from fishworld.errors import BadTypeError, BadValueError, DoesNotFitError
from fishworld.importing import import_users_module
from fishworld.policies.baseline import Baseline
from fishworld.policies.copies import loaded
from fishworld.policies.functions import FunctionPolicy
from fishworld.policies.lottery import Lottery
from fishworld.policies.wrapped import Wrapped, Wrapper
from fishworld.protocols import Actor, Policy, PolicyLike
from fishworld.settings import Settings, Settled, policy_or_folder

_IMPORTABLE = re.compile(r"(.+\.py|[\w.]+):([\w.]+)")
_NETWORK = "fishworld.baselines.learned.policy:load"


def policy(
    source: PolicyLike,
    wrapper: Wrapper | None = None,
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
    if isinstance(source, Policy):
        if deterministic and hasattr(source, "likeliest"):
            source, options["deterministic"] = source.likeliest(), False
        kind = "a function" if isinstance(source, FunctionPolicy) else source.name
        allow(f"{kind} that is a Policy already", "wrapper")
        return source if wrapper is None else Wrapped(source, wrapper)
    if isinstance(source, loaded("stable_baselines3.common.base_class", "BaseAlgorithm")):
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
    found = import_users_module(module)
    try:
        return functools.reduce(getattr, name.split("."), found)
    except AttributeError as error:
        raise BadValueError(f"cannot load {reference}: {error}") from None


def homes_of(name: str) -> list[str]:
    """The ids whose games have this scripted name."""
    return [env for env in registry.ids() if name in registry.game(env).scripted]


def refuse_if_ambiguous(text: object) -> None:
    if not isinstance(text, str) or isinstance(text, Settled):
        return
    is_bare = os.sep not in text and "/" not in text
    if is_bare and Path(text, DESCRIPTION).exists() and is_baseline(text):
        raise BadValueError(
            f"{text!r} is both a baseline's name and a run folder here; write './{text}' for the "
            "folder, or rename it"
        )


@dataclasses.dataclass(frozen=True, eq=False)
class Named(Policy):
    """A scripted or shipped policy's name, or else a run folder."""

    source: str
    deterministic: bool = False
    made_for: str | None = None
    made_with: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """The id and the settings that `baselines.make` was given."""

    @property
    def name(self) -> str:
        return self.source

    @property
    def is_bare(self) -> bool:
        """Whether its source says all that there is to it."""
        return not (self.deterministic or self.made_with)

    def likeliest(self) -> "Named":
        return dataclasses.replace(self, deterministic=True)

    def run(self, settings: Settings | None = None) -> RunFolder | None:
        """Its run folder, or None if it is scripted."""
        games = [settings.game] if settings else map(registry.game, registry.ids())
        names: dict[str, Any] = {}
        for game in games:
            names |= game.scripted
            if self.source in names:
                return None
        if self.source in shipped_names():
            return RunFolder.open(self.source)
        if homes := homes_of(self.source):
            raise DoesNotFitError(f"{self.source!r} plays only in {', '.join(homes)}")
        if self.source and Path(self.source).expanduser().exists():
            return RunFolder.open(self.source)
        listed = ", ".join([*names, *shipped_names()])
        raise BadValueError(f"unknown policy {self.source!r}; give a run folder or one of {listed}")

    @property
    def usual_env(self) -> str:
        """The id that it is made for."""
        run = self.run()
        return registry.lookup(self.made_for or (run.env if run else homes_of(self.source)[0])).id

    def home(
        self, env: str | None, given: Mapping[str, Any], with_run: bool = True
    ) -> tuple[registry.Registration, dict[str, Any]]:
        """Where it plays unless `env` says, and the settings that it implies there.

        `with_run`, a run folder implies those of its training, in the id that it was trained in.
        """
        registration = registry.lookup(self.usual_env if env is None else env)
        implied = dict[str, Any]()
        is_folder = not is_baseline(self.source)
        run = self.run() if with_run and is_folder and not shares_in(self.source) else None
        if run and run.env == registration.id:
            implied = world_of_run(run, given)
        if registration.game.implied:
            implied |= registration.game.implied(self, given)
        return registration, implied

    def playing(self, settings: Settings) -> Policy:
        """The scripted or trained policy itself."""
        self._check_made_with(settings)
        if shares := shares_in(self.source):
            return Lottery({Named(each).playing(settings): p for each, p in shares.items()})
        run = self.run(settings)
        if run is not None:
            load = registry.load(settings.game.trained or _NETWORK)
            return load(run, settings, self.deterministic)
        if self.deterministic:
            raise BadValueError(f"deterministic cannot apply to {self.source}, which is scripted")
        entry = settings.game.scripted[self.source]  # A game's table may hold any form.
        return policy(Settled(entry) if isinstance(entry, str) else entry)

    def start(self, settings: Any, n_rows: int, seed: int) -> Actor:
        return self.playing(settings).start(settings, n_rows, seed)

    def is_just_a_name(self, settings: Settings) -> bool:
        fits = settings.as_keywords() | dict(self.made_with) == settings.as_keywords()
        return fits and self.source in settings.game.scripted and not self.deterministic

    def _check_made_with(self, settings: Settings) -> None:
        here = settings.as_keywords()
        for name, value in self.made_with.items():
            if here.get(name) != value:
                raise DoesNotFitError(
                    f"this {self.source} was made for {name}={value!r:.40}, but here it is "
                    f"{here.get(name)!r:.40}; pass its name, which fits any settings"
                )
