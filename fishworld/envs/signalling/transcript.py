"""A snapshot of one conversation in plain terms, for rendering."""

from dataclasses import dataclass

import numpy as np

from fishworld.envs.signalling.batch import Conversations
from fishworld.envs.signalling.listener import best_column, trust_share
from fishworld.envs.signalling.messages import write_topic
from fishworld.envs.signalling.state import ALICE, BELIEF, BOB, PRIOR, SILENCE, VIEW, WEIGHTS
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
    message, names = games.messages[row, slot], topic_names(settings)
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
    """A snapshot of one game's conversation."""

    def __init__(self, conversations: Conversations, row: int) -> None:
        self.settings, games = conversations.settings, conversations.games
        state, planes = games.states[row], games.planes[row]
        self.prior, self.alice, self.bob, self.weights = planes[[PRIOR, BELIEF, VIEW, WEIGHTS]]
        self.situations = games.tables.situations
        self.situation = self.situations[state["situation"]]
        self.conversation, self.rounds_gone = state["conversation"], state["round"]
        said = games.messages[row, : self.rounds_gone * self.settings.bandwidth]["topic"] != SILENCE
        self.messages = [_heard(conversations, row, slot) for slot in np.flatnonzero(said).tolist()]
        self.first_loss, self.loss = state["first_loss"][ALICE], state["loss"]
        self.trust, self.bob_has_acted = trust_share(state["trust"]), state["turn"] > BOB
        self.choice = state["choice"]
        """In a regret game, what Bob chose, or would choose now."""
        self.wish = state["best_choice"] + state["bias"]
        """What Alice would have him choose."""
        if self.settings.bob_utility is not None:
            self.wish = best_column(games.tables.utilities[ALICE], self.alice)
