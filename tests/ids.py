"""The built-in ids, by game."""

import fishworld

GAMES = [env for env in fishworld.ids() if env.startswith("Signalling")]
WORLDS = ["Fishworld-v0", "FishworldSolo-v0", "FishworldCrowd-v0"]
SCRIPTED = list(fishworld.game("Fishworld-v0").scripted)
