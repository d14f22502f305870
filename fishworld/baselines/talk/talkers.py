"""The scripted fish that talk adds to a search. All of them listen, and differ in what they say."""

from fishworld.baselines.belief import Beliefs
from fishworld.baselines.memory import PolicyState
from fishworld.baselines.search.planner import update_planner_belief
from fishworld.baselines.talk.belief import N_TOPICS, TRUTH
from fishworld.baselines.talk.listening import move_on_talk_belief, take_in, talking
from fishworld.baselines.talk.topics import attend_to_neighbours, best_topic
from fishworld.grid.actions import choice
from fishworld.grid.observation import Observation
from fishworld.kernels.compiler import helper, inline
from fishworld.kernels.streams import below, branch


@helper
def mute_move(memory: PolicyState, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    """Listen, and move as the planner would on its own belief times the talk belief."""
    update_planner_belief(memory, beliefs, last_move, view)
    take_in(memory, beliefs, last_move, view)
    return move_on_talk_belief(memory, beliefs, last_move, True)


@inline
def talker_choice(memory: PolicyState, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    """Tell the truth about the topic on which its neighbours probably know least."""
    move = mute_move(memory, beliefs, last_move, view)
    return choice(move, best_topic(memory, beliefs, move, False), TRUTH)


@inline
def babbler_choice(memory: PolicyState, beliefs: Beliefs, last_move: int, view: Observation) -> int:
    """Tell the truth about a random topic."""
    move = mute_move(memory, beliefs, last_move, view)
    # A branch leaves the stream as it is, so that the fish moves just as a mute one would.
    topic = below(branch(memory.record.stream, 0), N_TOPICS)
    return choice(move, topic, TRUTH)


@inline
def attentive_choice(
    memory: PolicyState, beliefs: Beliefs, last_move: int, view: Observation
) -> int:
    """Like the talker, but prefer news about the cells that are near its listeners."""
    move = mute_move(memory, beliefs, last_move, view)
    attend_to_neighbours(memory, beliefs, move, view)
    return choice(move, best_topic(memory, beliefs, move, True), TRUTH)


TALKERS = {
    "talker": talking(talker_choice),
    "mute": talking(mute_move),
    "babbler": talking(babbler_choice),
    "attentive": talking(attentive_choice),
}
