"""The trust world's own settings."""

import dataclasses

from fishworld.baselines.trust.claims import CLAIM_BYTES, LEDGER_WIDTH
from fishworld.checks import whole_number
from fishworld.envs.forage.settings import ForageSettings
from fishworld.errors import BadValueError
from fishworld.grid.observation import MAX_COUNT
from fishworld.protocols import PolicyLike
from fishworld.settings import setting

MAX_NAMES = 250
MAX_SIDE = 2 * MAX_COUNT + 1
"""Beyond this, the way to a claim would not fit in a byte."""


@dataclasses.dataclass(frozen=True)
class TrustSettings(ForageSettings):
    n_fish: int = setting(10, "everyone in the world, each with a name", (1, MAX_NAMES))
    others: PolicyLike = setting(
        None,
        "the policy of the rest, or a mix with a count for each, or 5 sceptics to 4 liars",
        holds_policies=True,
    )
    names: bool = setting(True, "fish keep their names for an episode, and not just for a step")

    def __post_init__(self) -> None:
        if self.others is None:
            n_fish = whole_number("n_fish", self.n_fish, 1, MAX_NAMES)
            n_others = n_fish - whole_number("n_focal (at most n_fish)", self.n_focal, 1, n_fish)
            n_liars = round(n_others * 4 / 9)
            self.keep("others", {"sceptic": n_others - n_liars, "liar": n_liars})
        super().__post_init__()
        if max(self.shape) > MAX_SIDE:
            raise BadValueError(f"with claims, no side of size may exceed {MAX_SIDE}: {self.size}")

    @property
    def bytes_per_env(self) -> int:
        beliefs, names = 12 * self.shape[0] * self.shape[1], 5 * CLAIM_BYTES + 2 * LEDGER_WIDTH
        return super().bytes_per_env + self.n_fish * (beliefs + self.n_fish * names)
