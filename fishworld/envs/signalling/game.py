"""The one `Game` that every signalling id is registered with."""

from collections.abc import Mapping
from typing import Any

from fishworld.envs.signalling.conversation import ConversationRenderer
from fishworld.envs.signalling.env import SignallingGames
from fishworld.envs.signalling.layout import begins
from fishworld.envs.signalling.learned import load, roles_in
from fishworld.envs.signalling.player import PlayerPolicy
from fishworld.envs.signalling.scripted import ScriptedPlayer
from fishworld.envs.signalling.settings import ALICES, BOBS, ROLES, SignallingSettings
from fishworld.envs.signalling.turn_based import SignallingAECEnv, SignallingParallelEnv
from fishworld.policies.named import Named
from fishworld.protocols import Game, Recipe


def _implied(policy: Named, given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that go with a named player, given those that the user chose.

    Every player implies its role. Two who learned together may share a code, so each of them also
    implies the other as its partner.
    """
    run = policy.run()
    if run is None:
        return {"role": "bob"} if policy.source in BOBS else {}
    trained_role = run.settings.get("role", "alice")
    implied = {"role": policy.made_with.get("role", trained_role)}
    if roles_in(run) == ROLES:
        likeliest = Named(policy.source, deterministic=True)
        implied["partner"] = likeliest if policy.deterministic else policy.source
    elif given.get("role", trained_role) != trained_role:
        implied["partner"] = None  # The run's own partner plays the wrong role.
    return implied


SIGNALLING = Game(
    SignallingSettings,
    SignallingGames,
    scripted={name: PlayerPolicy(ScriptedPlayer, name) for name in ALICES + BOBS},
    renderer=ConversationRenderer,
    fps=1,
    begins=begins,
    implied=_implied,
    recipe=Recipe(
        {"steps": 6_000_000, "hidden": 128, "gamma": 1.0, "epochs": 2, "minibatch": 1024}
    ),
    trained=load,
    training="fishworld.training.signalling:SignallingJob",
    analysis="fishworld.evaluation.signalling.measures:analyse_pair",
    aec=SignallingAECEnv,
    parallel=SignallingParallelEnv,
)
