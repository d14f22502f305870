"""The trust environment's own settings."""

import dataclasses
import math
from typing import Any

from fishworld import setting, worlds
from fishworld.baselines.trust.claims import CLAIM_BYTES, LEDGER_WIDTH
from fishworld.errors import BadValueError

MAX_NAMES = 250
MAX_SIDE = 2 * 255 + 1
"""Beyond this, the way to a claim would not fit in a byte."""
LIARS_SHARE = 4 / 9
"""Of the other fish, by default. The rest are sceptics."""


@dataclasses.dataclass(frozen=True)
class TrustSettings(worlds.ForageSettings):
    """Foraging's settings, with whether fish can be told apart by their names."""

    n_fish: int = setting(10, "how many fish there are in all, each with a name", (1, MAX_NAMES))
    others: Any = setting(
        None,
        "the policy of the other fish, or a mix with a count for each, or 5 sceptics to 4 liars",
        holds_policies=True,
    )
    names: bool = setting(True, "fish keep their names for an episode, and not just for a step")

    def __post_init__(self) -> None:
        if self.others is None:
            self.keep("others", self._sceptics_and_liars())
        super().__post_init__()
        if max(self.shape) > MAX_SIDE:
            raise BadValueError(f"with claims, no side of size may exceed {MAX_SIDE}: {self.size}")

    def _sceptics_and_liars(self) -> dict[str, int]:
        n_fish = worlds.whole_number("n_fish", self.n_fish, 1, MAX_NAMES)
        n_focal = worlds.whole_number("n_focal (at most n_fish)", self.n_focal, 1, n_fish)
        n_others = n_fish - n_focal
        n_liars = round(n_others * LIARS_SHARE)
        return {"sceptic": n_others - n_liars, "liar": n_liars}

    @property
    def bytes_per_env(self) -> int:
        for_beliefs = 3 * 4 * math.prod(self.shape)  # Three maps of float32.
        for_each_name = 5 * CLAIM_BYTES + 2 * LEDGER_WIDTH  # In observations, and in a ledger.
        for_each_fish = for_beliefs + self.n_fish * for_each_name
        return super().bytes_per_env + self.n_fish * for_each_fish
