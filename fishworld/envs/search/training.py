"""What is particular to training in the search world."""

from typing import Any

from fishworld.envs.search.bounds import non_social_bound
from fishworld.envs.search.env import SearchEnv
from fishworld.training.job import Job


class SearchJob(Job):
    def recipe(self) -> dict[str, Any]:
        return super().recipe() if self.is_fast else {"inputs": "belief"}

    @property
    def baselines(self) -> list[str]:
        return [name for name in super().baselines if name in ("random", "infotaxis", "social")]

    @property
    def bound(self) -> float | None:  # type: ignore[override]
        is_unchanged = self.settings.game.make_env is SearchEnv
        return non_social_bound(self.settings) if is_unchanged else None

    def usual_length(self) -> int:
        rows, columns = self.settings.shape
        return int(rows * columns // (2 * self.settings.sensor_range + 1))
