"""`fishworld.cross_play`: every Alice with every Bob, to tell a shared code from a private one."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fishworld import registry
from fishworld.envs.signalling.settings import SignallingSettings
from fishworld.errors import BadTypeError, BadValueError
from fishworld.evaluation.evaluate import evaluate
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.results import Estimate, Result
from fishworld.evaluation.scenarios import Scenario
from fishworld.evaluation.tables import Table, Tabular
from fishworld.policies.named import as_named
from fishworld.policies.resolve import policy
from fishworld.protocols import PolicyLike

MAX_PAIRS = 100
_HOW_TO_RUN = ("workers", "ray", "progress")


@dataclasses.dataclass(frozen=True, repr=False)
class CrossPlay(Tabular):
    """The return of every pair's Alice with every pair's Bob.

    The errors count both the choice of pairs and the choice of episodes.
    """

    results: list[list[Result]]
    """[Alice's pair][Bob's pair]"""

    @classmethod
    def of(cls, pairs: Sequence[Sequence[PolicyLike]], score: Callable[..., Result]) -> "CrossPlay":
        """`score` takes an Alice, and a Bob as `partner`."""
        return cls([[score(alice, partner=bob) for _, bob in pairs] for alice, _ in pairs])

    @property
    def means(self) -> NDArray[np.float64]:
        """[Alice's pair, Bob's pair]"""
        return np.array([[result.mean for result in row] for row in self.results])

    @property
    def together(self) -> Estimate:
        """The mean of the pairs as they were given. Its error needs two pairs."""
        return self._mean_of(np.eye(len(self.results), dtype=np.bool_))

    @property
    def crossed(self) -> Estimate | None:
        """The mean of each Alice with the other pairs' Bobs. Its error needs three pairs."""
        strangers = ~np.eye(len(self.results), dtype=np.bool_)
        return self._mean_of(strangers) if strangers.any() else None

    def _mean_of(self, chosen: NDArray[np.bool_]) -> Estimate:
        """The mean of the chosen [Alice, Bob] cells."""
        n_pairs = len(chosen)
        samples = np.array([[result.samples for result in row] for row in self.results])
        over_episodes = Estimate.of(samples[chosen].mean(axis=0), self.results[0][0].worlds)
        # Crossed pairs share players, so the jackknife leaves out a pair's row and column at once.
        pseudo_values = np.full((n_pairs, samples.shape[-1]), math.nan)
        for pair in range(n_pairs):
            is_kept = np.arange(n_pairs) != pair
            rest = samples[chosen & np.outer(is_kept, is_kept)]
            if len(rest):
                pseudo_values[pair] = (1 - n_pairs) * rest.mean(axis=0)
        return over_episodes.across_seeds(pseudo_values, tuple(row[0] for row in self.results))

    def __str__(self) -> str:
        crossed = self.crossed
        return f"together {self.together}" + (f", crossed {crossed}" if crossed else "")

    def __repr__(self) -> str:
        return repr(self.table())

    def table(self) -> Table:
        """A row for each Alice, and a column for each Bob."""
        header = ["", *(f"Bob {pair}" for pair in range(len(self.results)))]
        rows = [[f"Alice {pair}", *row] for pair, row in enumerate(self.results)]
        return Table(f"Alice's return: {self}", header, rows)


def cross_play(pairs: Iterable[PolicyLike], *, env: str | None = None, **given: Any) -> CrossPlay:
    """Evaluate the Alice of each pair with the Bob of each pair, all on the same episodes.

    A pair is a run folder that holds both players, or a tuple `(alice, bob)` of any two policies.
    The other arguments are those of `evaluate`. Without `env`, the environment is the one in which
    the first Alice would be evaluated.
    """
    if isinstance(pairs, str) or not isinstance(pairs, Iterable):
        raise BadTypeError(
            f"pairs must be a list of run folders or (alice, bob), not {pairs!r:.80}"
        )
    players = [tuple(pair) if isinstance(pair, tuple | list) else (pair, pair) for pair in pairs]
    if not 0 < len(players) <= MAX_PAIRS or any(len(pair) != 2 for pair in players):
        raise BadValueError(f"give 1 to {MAX_PAIRS} pairs, each a run folder or (alice, bob)")
    if fixed := sorted({"role", "partner"} & set(given)):
        raise BadValueError(f"cross_play sets {' and '.join(fixed)} itself, from the pairs")

    implied: dict[str, Any] = {}
    if env is None and (first := as_named(policy(players[0][0]))):
        registration, implied = first.home(None, given)
        env = registration.id
    if env is None or not issubclass(registry.game(env).settings, SignallingSettings):
        raise BadValueError(f"cross_play needs the id of a signalling game as env, not {env!r}")
    # As a scenario, it is the same environment for every pair, whatever each was trained in.
    keywords: dict[str, Any] = implied | given | {"scenario": Scenario(env, env), "role": "alice"}
    keywords.pop("partner", None)
    arguments = {name: value for name, value in keywords.items() if name not in _HOW_TO_RUN}
    for alice, bob in players:  # Whatever does not fit is refused before any work.
        Plan.of(alice, partner=bob, **arguments)
    return CrossPlay.of(players, functools.partial(evaluate, **keywords))
