"""A snapshot of one conversation in plain terms, for rendering."""

from dataclasses import dataclass

from fishworld.envs.signalling import state as planes
from fishworld.envs.signalling.batch import Conversations
from fishworld.envs.signalling.listener import best_column, trust_share
from fishworld.envs.signalling.messages import write_topic
from fishworld.envs.signalling.settings import SignallingSettings
from fishworld.envs.signalling.state import ALICE, BOB, SILENCE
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


@dataclass(frozen=True)
class Transcript:
    settings: SignallingSettings
    situations: Floats
    prior: Floats
    alice: Floats
    bob: Floats
    weights: Floats
    messages: list[Heard]
    conversation: int
    rounds_gone: int
    first_loss: float
    loss: float
    trust: float
    bob_has_acted: bool
    situation: float
    choice: float
    """In a regret game, what Bob chose, or would choose now."""
    wish: float
    """What Alice would have him choose."""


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


def transcript_of(conversations: Conversations, row: int) -> Transcript:
    settings, games = conversations.settings, conversations.games
    state, vectors, tables = games.states[row], games.planes[row].copy(), games.tables
    slots = range(state["round"] * settings.bandwidth)
    wish = state["best_choice"] + state["bias"]
    if settings.bob_utility is not None:
        wish = best_column(tables.utilities[ALICE], vectors[planes.BELIEF])
    return Transcript(
        settings=settings,
        situations=tables.situations,
        prior=vectors[planes.PRIOR],
        alice=vectors[planes.BELIEF],
        bob=vectors[planes.VIEW],
        weights=vectors[planes.WEIGHTS],
        messages=[
            _heard(conversations, row, slot)
            for slot in slots
            if games.messages[row, slot]["topic"] != SILENCE
        ],
        conversation=int(state["conversation"]),
        rounds_gone=int(state["round"]),
        first_loss=float(state["first_loss"][ALICE]),
        loss=float(state["loss"]),
        trust=trust_share(state["trust"]),
        bob_has_acted=bool(state["turn"] > BOB),
        situation=float(tables.situations[state["situation"]]),
        choice=float(state["choice"]),
        wish=float(wish),
    )
