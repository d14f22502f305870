"""The settings of the signalling games. Each default stands here once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fishworld import checks
from fishworld.errors import BadValueError
from fishworld.information.arrays import Table, checked_tables
from fishworld.protocols import PolicyLike
from fishworld.settings import Settings, policy_or_folder, setting

ALICES = ("silent", "random", "greedy", "oracle", "truthful", "manipulator")
BOBS = ("trusting", "wary", "deaf")
ROLES = ("alice", "bob")
LOSSES = ("attention", "relative", "weighted", "regret")
FRAMINGS = ("plain", "attention")
CHANNELS = ("clear", "muted", "scrambled")

MAX_SITUATIONS = 4096
MAX_MESSAGES = 256


@dataclass(frozen=True)
class SignallingSettings(Settings):
    """The settings of one signalling game. The defaults are those of `Signalling-v0`."""

    role: str = setting("alice", "whom the single agent plays: alice or bob", choices=ROLES)
    partner: PolicyLike = setting(None, "the other player's policy", holds_policies=True)

    rounds: int = setting(3, "how often Alice speaks before Bob acts", (1, MAX_MESSAGES))
    conversations: int = setting(
        1, "fresh situations an episode; above 1, Bob learns trust", (1, 1_000_000)
    )
    loss: str = setting(
        "attention", "attention (Eq. 4), relative (1), weighted (2) or regret", choices=LOSSES
    )
    framing: str = setting(
        "plain", "messages give moments of her belief (plain) or attention", choices=FRAMINGS
    )
    channel: str = setting(
        "clear", "clear, muted, or scrambled into a stranger's messages", choices=CHANNELS
    )
    chain_updates: bool = setting(False, "update the last belief, not the prior with all messages")
    max_harm: float = setting(
        20.0, "the most by which a divergence counts as having risen", (0.0, 1e6)
    )

    bandwidth: int = setting(1, "messages a round", (1, MAX_MESSAGES))
    continuous: bool = setting(False, "Alice mixes basis functions instead of picking a topic")
    lying: bool = setting(False, "Alice adds an offset to the true value")
    max_offset: float = setting(2.0, "the largest offset", (1e-6, 2.0))
    n_offsets: int = setting(
        9, "evenly spaced offsets for discrete lies; odd, so that one is 0", (3, 1001)
    )
    show_decoding: bool = setting(True, "Bob observes the maximum-entropy update")
    max_tilt: float = setting(4.0, "what Bob's action of 1 adds to a log-probability", (1e-3, 1e4))

    min_bias: float = setting(
        0.0, "the least distance from Bob's best action to Alice's", (0.0, 1e6)
    )
    max_bias: float = setting(0.0, "the greatest such distance; its sign is random", (0.0, 1e6))
    initial_trust: float = setting(2.0, "the log-odds of Bob's trust at first", (-30.0, 30.0))
    max_evidence: float = setting(
        4.0, "the most that one conversation moves those log-odds", (0.0, 30.0)
    )

    n_situations: int | None = setting(None, "32, unless arrays are given", (2, MAX_SITUATIONS))
    max_prior_mean: float = setting(1.0, "the prior's mean is uniform within this of 0", (0.0, 3.0))
    min_prior_width: float = setting(1.0, "the prior's least deviation", (0.01, 100.0))
    max_prior_width: float = setting(2.0, "the prior's greatest deviation", (0.01, 100.0))
    prior_floor: float = setting(0.1, "the uniform share of the prior", (1e-6, 1.0))
    n_clues: int = setting(3, "Alice's belief averages this many one-clue posteriors", (1, 1000))
    clue_noise: float = setting(0.2, "the deviation of a clue", (0.01, 100.0))
    belief_floor: float = setting(0.05, "the prior's share of Alice's belief", (0.0, 1.0))
    max_weight_slope: float = setting(
        1.5, "weights are exp(slope * s), slope within this of 0", (0.0, 3.0)
    )
    n_step_topics: int = setting(14, "smooth steps, which follow the topics P1 and P2", (0, 1000))
    step_width: float = setting(0.2, "the width of those steps", (0.001, 10.0))
    n_basis: int = setting(6, "Legendre polynomials that a continuous topic mixes", (1, 64))

    situations: Table = setting(None, "your own increasing values of s")
    priors: Table = setting(None, "your own prior for Bob, or one row a case")
    beliefs: Table = setting(None, "your own belief for Alice, or one row a case")
    weights: Table = setting(None, "your own weights, or one row a case")
    topics: Table = setting(None, "your own topics or basis functions, one a row")
    bob_utility: Table = setting(None, "Bob's own utility table, situations by actions")
    alice_utility: Table = setting(None, "Alice's utility table, if it differs from Bob's")

    def __post_init__(self) -> None:
        super().__post_init__()
        n_situations, tables = checked_tables(vars(self), self.n_situations)
        count = checks.whole_number(
            "the number of situations", n_situations or 32, 2, MAX_SITUATIONS
        )
        for name, value in (tables | {"n_situations": count}).items():
            self.keep(name, value)
        self.keep("partner", policy_or_folder(self.partner))
        self._check_combinations()
        self._check_partner()

    def _check_partner(self) -> None:
        """Refuse a scripted partner who plays the agent's own role."""
        own = ALICES if self.role == "alice" else BOBS
        others = BOBS if self.role == "alice" else ALICES
        if isinstance(self.partner, str) and self.partner in own:
            raise BadValueError(
                f"with role={self.role!r}, partner must be one of {', '.join(others)}, or a policy "
                f"of your own, not {self.partner!r}"
            )

    def _check_combinations(self) -> None:
        """Refuse settings that are each in range, but do not go together."""
        checks.whole_number("rounds x bandwidth", self.n_messages, 1, MAX_MESSAGES)
        if self.n_offsets % 2 == 0:
            raise BadValueError(f"n_offsets must be odd, so that one is 0, not {self.n_offsets}")
        for name in ("bias", "prior_width"):
            least = getattr(self, f"min_{name}")
            most = getattr(self, f"max_{name}")
            if least > most:
                raise BadValueError(f"min_{name} ({least}) must not exceed max_{name} ({most})")
        if self.loss != "regret" and (self.max_bias or self.bob_utility):
            raise BadValueError(
                f"a bias or a utility table needs loss='regret', not {self.loss!r}; "
                "for a divergence, set min_bias=0 and max_bias=0 and give no table"
            )

    def as_keywords(self) -> dict[str, Any]:
        """The settings as plain values. Tables are kept as tuples, and given back as lists."""
        return {
            name: np.array(value).tolist() if isinstance(value, tuple) else value
            for name, value in super().as_keywords().items()
        }

    @property
    def n_messages(self) -> int:
        """The most messages in one conversation."""
        return self.rounds * self.bandwidth

    @property
    def n_topics(self) -> int:
        """Topics to pick from, or basis functions to mix."""
        if self.topics is not None:
            return len(self.topics)
        return self.n_basis if self.continuous else 2 + self.n_step_topics

    @property
    def usual_bob(self) -> str:
        """The scripted Bob whom Alice faces unless a partner is given."""
        return "wary" if self.conversations > 1 else "trusting"

    @property
    def episode_length(self) -> int:
        """Steps in an episode of the single agent."""
        return self.conversations * (self.rounds if self.role == "alice" else 1)
