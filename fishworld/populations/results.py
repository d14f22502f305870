"""The answers that a payoff table gives: equilibria, teams and paths of the dynamics."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from fishworld.evaluation.jackknife import N_GROUPS
from fishworld.evaluation.results import Estimate, Float64Array
from fishworld.evaluation.tables import Table, Tabular
from fishworld.policies.mixture import Mixture
from fishworld.protocols import Policy
from fishworld.settings import each_policy

STABILITY = {True: "stable", False: "unstable", None: "neutral or too close to tell"}
TRUNCATION_NOTE = "only if searches that max_steps cut short count as ending there"

_N_TIMES_SHOWN = 6


@dataclasses.dataclass(frozen=True, repr=False)
class Equilibrium(Tabular):
    """Shares at which no agent clearly gains by switching, if each draws its policy from them."""

    shares: dict[str, Estimate]
    """Of the policies that have one."""
    payoff: Estimate
    """Each agent's mean score."""
    gains: dict[str, Estimate]
    """For every policy, how much better an agent does if it alone switches to it."""
    stable: bool | None
    """Whether replicator dynamics return to it. None if it is neutral, too close to tell, or if
    truncated searches leave that open."""
    _policy: Callable[[str], Policy] = dataclasses.field(compare=False)

    @property
    def truncated(self) -> bool:
        """Whether some policy's gain may be larger than it seems, because searches were cut short.

        These shares might then be no equilibrium with a larger `max_steps`.
        """
        return any(gain.may_be_too_low for gain in self.gains.values())

    @property
    def regret(self) -> Estimate:
        """The largest of the gains, or of those that tie, the least certain."""
        largest = max(self.gains.values(), key=lambda gain: gain.mean + gain.stderr / 1000)
        return largest.bounded(below=self.truncated)

    @property
    def mixture(self) -> Mixture:
        """The equilibrium as a policy."""
        shares = {name: share.mean for name, share in self.shares.items()}
        return Mixture(each_policy(shares, self._policy))

    def table(self) -> Table:
        """Each policy's share and gain."""
        rows = [[name, self.shares.get(name, 0), gain] for name, gain in self.gains.items()]
        return Table(f"Equilibrium: {self._outcome()}", ["policy", "share", "gain"], rows)

    def __repr__(self) -> str:
        if len(self.shares) == 1:
            [name] = self.shares
            return f"all {name}: {self._outcome()}"
        shares = ", ".join(f"{name} {100 * share}%" for name, share in self.shares.items())
        return f"{shares}: {self._outcome()}"

    def _outcome(self) -> str:
        verdict = TRUNCATION_NOTE if self.truncated else STABILITY[self.stable]
        return f"{self.payoff} each, {verdict}"

    def as_json(self) -> dict[str, Any]:
        return {
            "shares": {name: share.as_json() for name, share in self.shares.items()},
            "payoff": self.payoff.as_json(),
            "gains": {name: gain.as_json() for name, gain in self.gains.items()},
            "regret": self.regret.as_json(),
            "stable": self.stable,
        }


@dataclasses.dataclass(frozen=True, repr=False)
class Team:
    """How many agents follow each policy, and how well they do together."""

    counts: dict[str, int]
    payoff: Estimate
    """The mean score of all of them."""

    def __repr__(self) -> str:
        members = ", ".join(f"{count} {name}" for name, count in self.counts.items())
        return f"{members}: {self.payoff} each"

    def as_json(self) -> dict[str, Any]:
        return {"counts": self.counts, "payoff": self.payoff.as_json()}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Dynamics(Tabular):
    """A population's path. In unit time, a gain of one multiplies a small share by e."""

    times: Float64Array
    shares: dict[str, Float64Array]
    """Each policy's share at each time."""
    stderrs: dict[str, Float64Array]
    truncated: bool = False
    """Whether `max_steps` cut searches short. The true shares may then be higher or lower."""

    def table(self) -> Table:
        """The shares at a few of the times."""
        shown = np.linspace(0, len(self.times) - 1, _N_TIMES_SHOWN).astype(int)
        rows = [
            [float(self.times[step]), *(self._share(name, step) for name in self.shares)]
            for step in shown
        ]
        return Table("Shares under replicator dynamics", ["time", *self.shares], rows)

    def _share(self, name: str, step: int) -> Estimate:
        share = Estimate(float(self.shares[name][step]), float(self.stderrs[name][step]), N_GROUPS)
        is_open = self.truncated and step > 0
        return share.bounded(below=is_open, above=is_open)

    def __repr__(self) -> str:
        return repr(self.table())
