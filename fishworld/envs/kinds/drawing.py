"""What the pictures of unlike fish add to those of the search: each fish's kind."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from fishworld.drawing import UNSEEN, HeatMap, Scene
from fishworld.envs.search.drawing import SOCIAL, SearchViewer


class KindsViewer(SearchViewer):
    """Colours every fish by its true kind, whether or not the first fish can tell."""

    # The social belief takes every neighbour for one of its own kind, so it is not the usual map.
    heat_maps: Mapping[str, HeatMap] = {"unseen": UNSEEN, "social": SOCIAL}

    def annotate(self, scene: Scene, instance: int) -> Scene:
        kinds = np.array(self.env.world(instance).school["is_decoy"], np.int64)
        scene = super().annotate(scene, instance)
        return dataclasses.replace(scene, groups=kinds, group_names=("own kind", "other kind"))
