"""The search world, as the rest of the package knows it."""

from functools import partial

from fishworld.baselines.fish import SCRIPTED_FISH, SCRIPTED_TALKERS
from fishworld.baselines.learned.features import Features
from fishworld.baselines.learned.map_features import MAPS, MapFeatures
from fishworld.baselines.learned.talk_features import TalkFeatures
from fishworld.envs.search.bounds import non_social_bound
from fishworld.envs.search.env import SearchEnv, SearchTalkEnv
from fishworld.envs.search.playing import SearchPlayer
from fishworld.envs.search.settings import SearchSettings, SearchTalkSettings
from fishworld.grid.observation import begins
from fishworld.protocols import SEARCH_TIME, Game, Recipe
from fishworld.rendering.viewer import Viewer


def _alone(settings: SearchSettings) -> SearchSettings | None:
    """Searchers matter to each other only by being seen, unless a game changes these rules."""
    if settings.game is not SEARCH:
        return None
    return settings.replace(n_fish=settings.n_focal, others={}, n_decoys=0)


def _bound(settings: SearchSettings) -> float | None:
    return non_social_bound(settings) if settings.game.make_env is SearchEnv else None


def _usual_length(settings: SearchSettings) -> int:
    rows, columns = settings.shape
    return rows * columns // (2 * settings.sensor_range + 1)


SEARCH = Game(
    SearchSettings,
    SearchEnv,
    scripted=SCRIPTED_FISH,
    metric=SEARCH_TIME,
    renderer=Viewer,
    player=SearchPlayer,
    begins=begins,
    play_out=SearchEnv.play_out,
    alone=_alone,
    bound=_bound,
    inputs=dict.fromkeys(MAPS, MapFeatures) | dict.fromkeys(("belief", "unseen", "raw"), Features),
    recipe=Recipe(
        plain_inputs="belief",
        usual_length=_usual_length,
        baselines=("random", "infotaxis", "social"),
    ),
)
TALK = Game(
    SearchTalkSettings,
    SearchTalkEnv,
    scripted=SCRIPTED_TALKERS,
    metric=SEARCH_TIME,
    renderer=partial(Viewer, heat_maps=("talk", "social", "unseen")),
    player=SearchPlayer,
    begins=begins,
    play_out=SearchTalkEnv.play_out,
    inputs=dict.fromkeys(MAPS, TalkFeatures),
)
