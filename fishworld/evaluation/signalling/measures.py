"""What `fishworld.analyse` measures in the signalling games: does Alice tell, and does Bob listen?

One conversation is replayed many times, with a new belief for Alice and all else the same. Positive
signalling is what her messages then tell about the situation, and positive listening is what they
tell about Bob's action. Both are averaged over conversations.
"""

import dataclasses
import math
import warnings
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans, vq
from scipy.special import entr

from fishworld.checks import fits_in_memory
from fishworld.errors import UndersampledWarning
from fishworld.evaluation.execution import Workers
from fishworld.evaluation.jackknife import jackknife
from fishworld.evaluation.plan import Plan
from fishworld.evaluation.results import Estimate
from fishworld.evaluation.rollout import play
from fishworld.evaluation.signalling.replays import Replayer, Replays
from fishworld.evaluation.tables import Table, Tabular
from fishworld.information.divergences import mutual_information
from fishworld.kernels.streams import EVALUATION, FITTING, streams_for
from fishworld.kernels.vectors import Floats, Integers
from fishworld.policies.resolve import described

N_CONVERSATIONS = 32
"""The fewest that are replayed. Every error is over these."""
MIN_REPLAYS, MAX_REPLAYS = 256, 8192
_REPLAYS_PER_CELL = 7
"""On average, in a table of messages by actions. The jackknife needs about this many."""
_FORMAT = 2
"""Of `as_json`. As format 1, but an estimate that is a bound has its `relation`."""
_NULL_ERRORS = 4
_N_GROUPS = 16
_DIGITS = 10  # What the jackknife makes of rounding errors lies beyond these.


@dataclasses.dataclass(frozen=True, repr=False)
class SignallingAnalysis(Tabular):
    """How much Alice's messages tell, and how much they change what Bob does.

    Information is in bits a conversation, given all that Bob knew before, with bias removed.
    """

    policy: str
    env: str
    settings: dict[str, Any]
    seed: int
    episodes: int
    n_replays: int
    """How often each conversation was played."""
    mean_return: Estimate
    """The policy's, as `evaluate` gives it."""
    knowledge: Estimate
    """I(Alice's belief; situation): all that she could tell."""
    signalling: Estimate
    """I(messages; situation): how much of that she does tell."""
    listening: Estimate
    """I(messages; Bob's action): their causal influence on him."""
    signalling_null: Estimate
    """`signalling` with the messages shuffled, so 0 unless a bias is left."""
    listening_null: Estimate
    """`listening` with the messages shuffled."""
    signalling_is_bound: bool
    """Whether there were too many messages to tell apart, which makes the value a lower bound."""
    listening_is_bound: bool
    """The same, for too many messages or actions."""

    @property
    def undersampled(self) -> bool:
        """Whether there are too few replays to trust the correction."""
        nulls = self.signalling_null, self.listening_null
        return any(abs(null.mean) > _NULL_ERRORS * null.stderr for null in nulls)

    def __str__(self) -> str:
        return f"signalling {self.signalling} bit, listening {self.listening} bit"

    def __repr__(self) -> str:
        return repr(self.table())

    def table(self) -> Table:
        """The figures that `fishworld analyse` prints."""
        return Table(self.title, ["quantity", "value", "unit"], self.rows())

    @property
    def title(self) -> str:
        return (
            f"{self.policy} in {self.env}, seed {self.seed}: {self.signalling.count:,} "
            f"conversations, each replayed {self.n_replays:,} times"
        )

    def rows(self) -> list[tuple[str, object, str]]:
        """The quantity, value and unit of each row that `fishworld analyse` prints."""
        return [
            ("Alice's knowledge, I(her belief; situation)", self.knowledge, "bit"),
            ("positive signalling, I(messages; situation)", self.signalling, "bit"),
            ("positive listening, I(messages; Bob's action)", self.listening, "bit"),
            ("signalling with the messages shuffled", self.signalling_null, "bit"),
            ("listening with the messages shuffled", self.listening_null, "bit"),
            (f"return, over {self.episodes:,} episodes", self.mean_return, ""),
        ]

    def as_json(self) -> dict[str, Any]:
        """Every field, as `fishworld analyse --json` prints it."""
        values = {
            name: value.as_json() if isinstance(value, Estimate) else value
            for name, value in vars(self).items()
        }
        return {"format": _FORMAT, **values, "undersampled": self.undersampled}


class _Measures(NamedTuple):
    """What is measured in one conversation. Information is in bits."""

    knowledge: float
    signalling: float
    signalling_null: float
    listening: float
    listening_null: float
    signalling_is_bound: bool
    listening_is_bound: bool


def analyse_pair(plan: Plan, pool: Workers, progress: bool) -> SignallingAnalysis:
    """The signalling games' `Game.analysis`. The replays number about 32 times the episodes."""
    settings = plan.settings
    n_replays = min(max(plan.episodes, MIN_REPLAYS), MAX_REPLAYS)
    n_conversations = N_CONVERSATIONS * max(plan.episodes, n_replays) // n_replays
    replay_size = 5 * settings.n_situations + (settings.n_messages + 3) * (settings.n_topics + 3)
    n_bytes = 32 * n_replays * replay_size * pool.n_cores + 16 * plan.episodes
    fits_in_memory(f"{n_replays:,} replays of a conversation", n_bytes)

    returns = [scores.values[:, 0] for scores in plan.map(play, pool, "evaluating", progress)]
    conversations = dataclasses.replace(plan, episodes=n_conversations, n_slots=1, chunk_size=1)
    task = partial(_measure_conversations, n_replays=n_replays, n_rows=plan.n_slots)
    rows = np.concatenate(list(conversations.map(task, pool, "analysing", progress)))
    rows = rows.round(_DIGITS) + 0.0  # Adding zero turns -0.0 into 0.0.
    columns = dict(zip(_Measures._fields, rows.T, strict=True))
    signalling_is_bound = bool(columns["signalling_is_bound"].any())
    listening_is_bound = bool(columns["listening_is_bound"].any())
    analysis = SignallingAnalysis(
        policy=plan.name,
        env=settings.env,
        settings=described(settings),
        seed=plan.seed,
        episodes=plan.episodes,
        n_replays=n_replays,
        mean_return=Estimate.of(np.concatenate(returns)),
        knowledge=Estimate.of(columns["knowledge"]),
        signalling=Estimate.of(columns["signalling"]).bounded(below=signalling_is_bound),
        listening=Estimate.of(columns["listening"]).bounded(below=listening_is_bound),
        signalling_null=Estimate.of(columns["signalling_null"]),
        listening_null=Estimate.of(columns["listening_null"]),
        signalling_is_bound=signalling_is_bound,
        listening_is_bound=listening_is_bound,
    )
    if analysis.undersampled:
        warnings.warn(
            f"{n_replays:,} replays are too few to remove the bias (the shuffled nulls are "
            f"{analysis.signalling_null} and {analysis.listening_null} bit); ask for more episodes",
            UndersampledWarning,
            stacklevel=3,
        )
    return analysis


def _measure_conversations(plan: Plan, episodes: range, n_replays: int, n_rows: int) -> Floats:
    """A row of `_Measures` for one conversation, chosen at random, of each of these episodes."""
    seed = int(streams_for(FITTING, plan.seed, episodes.start, 1)[0] >> np.uint64(32))
    keys = streams_for(EVALUATION, plan.seed, episodes.start, len(episodes))
    rows = []
    with plan.seeded_generators(seed):
        replayer = Replayer(plan.policy, plan.settings, n_rows, seed)
        for episode, key in zip(episodes, keys, strict=True):
            streams = streams_for(FITTING, plan.seed, episode * (n_replays + 1), n_replays + 1)
            conversation = int(streams[0]) % plan.settings.conversations
            rows.append(_measure(replayer.replay(key, conversation, streams[1:])))
    return np.array(rows, np.float64)


def _measure(replays: Replays) -> _Measures:
    """The measures of one conversation, from its replays."""
    beliefs = replays.beliefs
    n_kinds = math.isqrt(len(beliefs) // _REPLAYS_PER_CELL)
    messages, merged_messages = _kinds(replays.messages, n_kinds)
    actions, merged_actions = _kinds(replays.actions, n_kinds)
    # The replays are independent, so a neighbour's message is as good as a shuffled one.
    shuffled = np.roll(messages, 1)
    chosen = np.eye(n_kinds)[actions]
    both_vary = bool(messages.any() and actions.any())
    return _Measures(
        knowledge=_knowledge(beliefs),
        signalling=_information(messages, beliefs),
        signalling_null=_information(shuffled, beliefs),
        listening=_information(messages, chosen),
        listening_null=_information(shuffled, chosen),
        signalling_is_bound=merged_messages,
        listening_is_bound=both_vary and (merged_messages or merged_actions),
    )


def _kinds(points: NDArray[Any], most: int) -> tuple[Integers, bool]:
    """A number for each distinct row or, if there are more than `most`, for each cluster of them.

    Also says whether rows were merged. Merging can only lose information, and so gives a bound.
    """
    numbers: dict[bytes, int] = {}
    kinds = np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in points])
    if len(numbers) <= most:
        return kinds, False
    points = points.astype(np.float64)
    firsts = np.unique(kinds, return_index=True)[1][:most]
    centres, _ = kmeans(points, points[firsts], thresh=1e-3)
    return vq(points, centres)[0].astype(np.int64), True


def _information(messages: Integers, outcomes: Floats) -> float:
    """I(message; outcome), where each replay gives the probability of each outcome."""
    heard = np.eye(messages.max() + 1)[messages]
    pairs = zip(np.array_split(heard, _N_GROUPS), np.array_split(outcomes, _N_GROUPS), strict=True)
    tables = np.array([rows.T @ columns for rows, columns in pairs])
    return jackknife(partial(mutual_information, base=2), tables).mean


def _knowledge(beliefs: Floats) -> float:
    """I(Alice's belief; s): the entropy of her mean belief, less her mean entropy."""
    sums = np.array([group.sum(axis=0) for group in np.array_split(beliefs, _N_GROUPS)])
    before = jackknife(lambda total: entr(total / total.sum()).sum(), sums).mean
    return float(before - entr(beliefs).sum(axis=1).mean()) / math.log(2)
