"""What is particular to training where fish forage."""

from typing import Any

from fishworld.training.job import Job


class ForageJob(Job):
    reward_scale = 0.02

    def recipe(self) -> dict[str, Any]:
        """A patch lasts longer than a search, so fish look further ahead."""
        return super().recipe() | {"gamma": 0.98, "gae_lambda": 0.9, "entropy": 0.01}

    def usual_length(self) -> int:
        return int(self.settings.step_limit) // 4
