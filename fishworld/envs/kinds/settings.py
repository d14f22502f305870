"""The settings of the search among two kinds of fish."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from fishworld import setting, worlds


def _count_decoys(n_fish: Any, n_decoys: Any) -> int:
    """How many fish are of the second kind: half of all, unless `n_decoys` says."""
    n_fish = worlds.whole_number("n_fish", n_fish, 1, worlds.MAX_FISH)
    if n_decoys is None:
        return int(n_fish // 2)
    return worlds.whole_number("n_decoys", n_decoys, 0, n_fish - 1)


@dataclasses.dataclass(frozen=True)
class KindsSettings(worlds.SearchSettings):
    """The search's settings, with how alike the two kinds are and whether fish can tell them."""

    n_decoys: int = setting(
        None,
        "how many of the others are of the second kind, or half of all fish",
        (0, worlds.MAX_FISH),
    )
    similarity: float = setting(
        0.0, "the probability that both kinds seek the same cell", (0.0, 1.0)
    )
    tags: bool = setting(False, "a fish sees which neighbours are of its own kind")

    def __post_init__(self) -> None:
        self.keep("n_decoys", _count_decoys(self.n_fish, self.n_decoys))
        super().__post_init__()

    @classmethod
    def for_many_agents(cls, values: dict[str, Any]) -> dict[str, Any]:
        """All of the first kind are focal, unless `n_focal` is given or a mix counts the others."""
        n_fish = values.get("n_fish", cls.n_fish)
        n_decoys = _count_decoys(n_fish, values.get("n_decoys"))
        if n_decoys and not isinstance(values.get("others"), Mapping):
            return {"n_focal": n_fish - n_decoys} | values
        return super().for_many_agents(values)

    @property
    def decoy_share(self) -> float:
        return super().decoy_share * (1 - self.similarity)
