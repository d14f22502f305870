"""The search world for `fishworld play`."""

from fishworld.envs.search.bounds import non_social_bound
from fishworld.rendering.first_person import FirstPerson


class SearchPlayer(FirstPerson):
    instructions = "Find the food with the arrow keys."

    def yardstick(self) -> str:
        bound = non_social_bound(self.settings)
        return f"Without social information, the best mean is {bound:.2f}."
