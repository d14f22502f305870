"""One conversation, copied out of the kernels' arrays into plain attributes for the renderer."""

from dataclasses import dataclass

import numpy as np

from fishworld.envs.signalling.batch import Conversations
from fishworld.envs.signalling.listener import best_column, trust_share
from fishworld.envs.signalling.messages import write_topic
from fishworld.envs.signalling.state import (
    ALICE,
    BELIEF,
    BETWEEN,
    OVER,
    PRIOR,
    SILENCE,
    VIEW,
    WEIGHTS,
)
from fishworld.envs.signalling.tables import topic_names
from fishworld.information.workspace import Status
from fishworld.kernels.vectors import Floats


@dataclass(frozen=True)
class Heard:
    """A message as it reached Bob."""

    round: int
    name: str
    topic: Floats
    value: float
    truth: float
    status: Status


def _heard(conversations: Conversations, row: int, slot: int) -> Heard:
    settings, games = conversations.settings, conversations.games
    message = games.messages[row, slot]
    names = topic_names(settings)
    name = names[message["topic"]]
    if settings.continuous:
        terms = zip(games.mixtures[row, slot], names, strict=True)
        name = " ".join(f"{share:+.2f} {part}" for share, part in terms if share)
    topic = games.tables.situations.copy()
    write_topic(games.tables.topics, message["topic"], games.mixtures[row, slot], topic)
    return Heard(
        round=slot // settings.bandwidth,
        name=name,
        topic=topic,
        value=float(message["value"]),
        truth=float(message["truth"]),
        status=Status(message["status"]),
    )


class Transcript:
    """One instance's conversation at one moment. Later steps do not change it."""

    def __init__(self, conversations: Conversations, row: int) -> None:
        self.settings = conversations.settings
        games = conversations.games
        state = games.states[row]
        planes = games.planes[row].copy()

        self.situations = games.tables.situations
        self.situation = self.situations[state["situation"]]
        self.prior = planes[PRIOR]
        self.alice = planes[BELIEF]
        self.bob = planes[VIEW]
        self.weights = planes[WEIGHTS]

        self.conversation = state["conversation"]
        self.rounds_gone = state["round"]
        n_slots_gone = self.rounds_gone * self.settings.bandwidth
        topics = games.messages[row, :n_slots_gone]["topic"]
        spoken_slots = np.flatnonzero(topics != SILENCE).tolist()
        self.messages = [_heard(conversations, row, slot) for slot in spoken_slots]

        self.first_loss = state["first_loss"][ALICE]
        self.loss = state["loss"]
        self.trust = trust_share(state["trust"])
        self.bob_has_acted = state["turn"] in (BETWEEN, OVER)
        self.choice = state["choice"]
        """In a regret game, what Bob chose, or would choose now."""
        self.wish = state["best_choice"] + state["bias"]
        """What Alice would have him choose."""
        if self.settings.bob_utility is not None:
            self.wish = best_column(games.tables.utilities[ALICE], self.alice)
