"""What a payoff table answers."""

import dataclasses
from collections.abc import Callable
from typing import Any

from fishworld.evaluation.results import Estimate
from fishworld.policies.mixture import Mixture
from fishworld.populations.arena import Floats
from fishworld.protocols import Policy
from fishworld.settings import each_policy

STABILITY = {True: "stable", False: "unstable", None: "neutral or too close to tell"}


@dataclasses.dataclass(frozen=True)
class Equilibrium:
    """Shares at which no agent clearly gains by switching, if each draws its policy from them."""

    shares: dict[str, Estimate]
    """Of the policies that have one."""
    payoff: Estimate
    """Each agent's mean score."""
    gains: dict[str, Estimate]
    """For every policy, how much better an agent does if it alone switches to it."""
    stable: bool | None
    """Whether replicator dynamics return to it. None if it is neutral, or too close to tell."""
    _policy: Callable[[str], Policy] = dataclasses.field(repr=False, compare=False)

    @property
    def regret(self) -> Estimate:
        """The largest of the gains, or of those that tie, the least certain."""
        return max(self.gains.values(), key=lambda gain: gain.mean + gain.stderr / 1000)

    @property
    def mixture(self) -> Mixture:
        shares = {name: share.mean for name, share in self.shares.items()}
        return Mixture(each_policy(shares, self._policy))

    def __str__(self) -> str:
        shares = ", ".join(f"{name} {100 * share}%" for name, share in self.shares.items())
        who = shares if len(self.shares) > 1 else f"all {next(iter(self.shares))}"
        return f"{who}: {self.payoff} each, {STABILITY[self.stable]}"

    def as_json(self) -> dict[str, Any]:
        return {
            "shares": {name: share.as_json() for name, share in self.shares.items()},
            "payoff": self.payoff.as_json(),
            "gains": {name: gain.as_json() for name, gain in self.gains.items()},
            "regret": self.regret.as_json(),
            "stable": self.stable,
        }


@dataclasses.dataclass(frozen=True)
class Team:
    """So many agents of each policy."""

    counts: dict[str, int]
    payoff: Estimate
    """The mean score of all of them."""

    def __str__(self) -> str:
        return f"{', '.join(f'{n} {name}' for name, n in self.counts.items())}: {self.payoff} each"

    def as_json(self) -> dict[str, Any]:
        return {"counts": self.counts, "payoff": self.payoff.as_json()}


@dataclasses.dataclass(frozen=True, eq=False)
class Dynamics:
    """A population's path. In unit time, a gain of one multiplies a small share by e."""

    times: Floats
    shares: dict[str, Floats]
    """Each policy's share at each time."""
    stderrs: dict[str, Floats]
