"""Policies that are given by a name or a run folder."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fishworld import registry
from fishworld.baselines.learned.run_folder import DESCRIPTION, RunFolder, shipped_names
from fishworld.baselines.learned.stored_settings import shares_in, world_of_run
from fishworld.errors import BadValueError, DoesNotFitError
from fishworld.policies.lottery import Lottery
from fishworld.protocols import Actor, Policy
from fishworld.settings import Settings

_NETWORK = "fishworld.baselines.learned.policy:load"


def homes_of(name: str) -> list[str]:
    """The ids whose games have this scripted name."""
    return [env for env in registry.ids() if name in registry.game(env).scripted]


def refuse_if_ambiguous(text: str) -> None:
    is_bare = os.sep not in text and "/" not in text
    if is_bare and Path(text, DESCRIPTION).exists() and (text in shipped_names() or homes_of(text)):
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

    def home(
        self, env: str | None, given: Mapping[str, Any]
    ) -> tuple[registry.Registration, dict[str, Any]]:
        """Where it plays unless `env` says, and the settings that it implies there."""
        implied: dict[str, Any] = {}
        if env is None or ":" in str(env):  # A run of a user's game needs its module named.
            named = env and registry.lookup(env).id
            run = self.run()
            env = named or self.made_for or (run.env if run else homes_of(self.source)[0])
            if run and run.env == env and self.source not in shipped_names():
                implied = world_of_run(run, given)
        registration = registry.lookup(env)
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
            return load(run, settings, self.deterministic)  # type: ignore[no-any-return]
        if self.deterministic:
            raise BadValueError(f"deterministic cannot apply to {self.source}, which is scripted")
        from fishworld.policies.resolve import policy  # A game's table may hold any form.

        return policy(settings.game.scripted[self.source])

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
