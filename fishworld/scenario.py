"""`fishworld.Scenario`: a name for an environment with fixed settings."""

from collections.abc import Mapping
from typing import Any

from fishworld.checks import one_of, whole_number
from fishworld.errors import BadTypeError
from fishworld.protocols import PolicyLike
from fishworld.registry import DEFAULT_ID

MAX_EPISODES = 10**8


class Scenario:
    """A named environment with fixed settings, and the number of episodes to play in it.

    `reference` is the policy that overall scores are measured against. It defaults to that of the
    environment's own scenarios, if it has any.

    A benchmark scores an environment's scenarios together, as a suite. Those with `held_out=True`
    form a second suite. Give `held_out` a short text to name a further held-out suite.
    """

    def __init__(
        self,
        name: str,
        env: str = DEFAULT_ID,
        *,
        episodes: int | None = None,
        reference: PolicyLike = None,
        held_out: bool | str = False,
        **settings: Any,
    ) -> None:
        if not _is_text(name):
            raise BadTypeError(f"a scenario's name must be some text, not {name!r:.80}")
        if episodes is not None:
            episodes = whole_number("episodes", episodes, 2, MAX_EPISODES)
        if not _is_text(held_out):
            held_out = one_of("held_out", held_out, (False, True))
        self.name = name
        self.env = env
        self.episodes = episodes
        self.reference = reference
        self.held_out = held_out
        self._settings = _copy(settings)

    @property
    def settings(self) -> dict[str, Any]:
        """A copy of its settings, which any interface takes as keywords beside `env`."""
        return _copy(self._settings)

    def settings_with(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Its settings, with some changed.

        If all other agents follow one policy, they still do after a change in their number.
        """
        settings = self.settings
        others = settings.get("others")
        changes_population = "n_fish" in changes or "n_focal" in changes
        if changes_population and isinstance(others, Mapping) and len(others) == 1:
            settings["others"] = next(iter(others))
        return settings | dict(changes)

    def __repr__(self) -> str:
        keywords = {"episodes": self.episodes, **self._settings}
        listed = ", ".join(f"{name}={value!r}" for name, value in keywords.items())
        return f"Scenario({self.name!r}, {self.env!r}, {listed})"


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _copy(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings, such as `others`, are copied too, so that no caller can change a scenario."""
    return {
        name: dict(value) if isinstance(value, Mapping) else value
        for name, value in settings.items()
    }
