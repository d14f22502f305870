"""Information measures and entropic communication, in nats unless a name says bits.

Equation numbers are those of Enßlin, Weidinger and Frank, "Attention to Entropic Communication"
(arXiv 2307.11423). There, Alice tells Bob the expectations (the *data*) of some functions of the
situation (the *topics*). Bob changes his belief as little as he can to agree with them, and acts.
"""

from fishworld.information.divergences import (
    attention,
    attention_entropy,
    inverse_attention,
    mutual_information,
    relative_entropy,
    weighted_relative_entropy,
)
from fishworld.information.gaussian import Gaussian, GaussianExample
from fishworld.information.messages import (
    Message,
    Outcome,
    best_honest_topic,
    honest_message,
    honest_outcome,
    manipulative_message,
    optimise_topic,
    topic_gradient,
)
from fishworld.information.relevant import Strategy, relevant_information, trade_off
from fishworld.information.update import (
    InfeasibleMessageError,
    NotConvergedError,
    max_entropy_update,
)
from fishworld.information.utilities import (
    QuadraticUtility,
    SmoothUtility,
    TableUtility,
    Utility,
    best_action,
)
from fishworld.information.workspace import Status, Update

__all__ = [
    "Gaussian",
    "GaussianExample",
    "InfeasibleMessageError",
    "Message",
    "NotConvergedError",
    "Outcome",
    "QuadraticUtility",
    "SmoothUtility",
    "Status",
    "Strategy",
    "TableUtility",
    "Update",
    "Utility",
    "attention",
    "attention_entropy",
    "best_action",
    "best_honest_topic",
    "honest_message",
    "honest_outcome",
    "inverse_attention",
    "manipulative_message",
    "max_entropy_update",
    "mutual_information",
    "optimise_topic",
    "relative_entropy",
    "relevant_information",
    "topic_gradient",
    "trade_off",
    "weighted_relative_entropy",
]
