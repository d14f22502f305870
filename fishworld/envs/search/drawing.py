"""What the search's pictures add: the social belief, and how many fish are still searching."""

import dataclasses
from collections.abc import Mapping
from functools import partial

from fishworld.baselines.observer import Maps
from fishworld.drawing import UNSEEN, FirstPerson, HeatMap, Scene, Viewer
from fishworld.envs.search.bounds import non_social_bound
from fishworld.grid.rules import is_usual_search

SOCIAL = HeatMap("its social belief", partial(Maps, kind="social"))


class SearchViewer(Viewer):
    """Leaves out the decoy if no fish seeks it."""

    heat_maps: Mapping[str, HeatMap] = {"social": SOCIAL, "unseen": UNSEEN}

    def annotate(self, scene: Scene, instance: int) -> Scene:
        landmarks = dict(scene.landmarks)
        if not self.env.world(instance).settings.n_decoys:
            del landmarks["decoy"]
        status = f"{sum(~scene.finished)} of {len(scene.finished)} searching"
        return dataclasses.replace(scene, landmarks=landmarks, status=status)


class SearchPlayer(FirstPerson):
    """Tells a person how well a fish can do alone."""

    instructions = "Find the food with the arrow keys."

    def yardstick(self) -> str | None:
        if not is_usual_search(self.settings):
            return None
        bound = non_social_bound(self.settings)
        return f"Without social information, the best mean is {bound:.2f}."
