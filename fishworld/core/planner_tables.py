"""The planner's model of its neighbours, and how distant food attracts it."""


import numpy as np

from fishworld.core import tables
from fishworld.core.belief import Habits
from fishworld.core.tables import around_neighbour, around_self, offsets
from fishworld.core.torus import COLUMN_STEP, NO_MOVE, ROW_STEP
from fishworld.settings.world import WorldSettings

P = dict(
    momentum=0.1,
    lure=0.1,
    decay=0.6,
    tail=1e-3,
    new_toward=0.2,
    kept_toward=0.05,
    turn_toward=0.2,
    new_back=1.5,
    new_len=8.0,
    kept_back=0.1,
    turn_back=0.5,
    reach_len=10.0,
    new_side=0.0,
    kept_side=0.0,
    turn_side=0.0,
    new_cor=0.0,
    kept_cor=0.0,
    turn_cor=0.0,
    decoy=2.0,
)


def habits(settings: WorldSettings) -> Habits:
    return Habits(
        momentum=float(P["momentum"]),
        missed=1 - settings.observe_prob,
        trust=1 - settings.n_decoys / max(settings.n_fish - 1, 1),
        reads_moves=settings.neighbours == "moves",
    )


def fill_planner_tables(torus, habits, out):
    down, right = offsets(torus)
    r = torus.reach

    def steps(d, x):
        d = d % torus.rows
        x = x % torus.columns
        return np.maximum(np.minimum(d, torus.rows - d) - r, 0) + np.maximum(
            np.minimum(x, torus.columns - x) - r, 0
        )

    now = steps(down, right)
    after = np.array([steps(down - ROW_STEP[m], right - COLUMN_STEP[m]) for m in range(4)])
    out[tables.LURE : tables.LURE + 4] = around_self(
        torus, P["lure"] * P["decay"] ** np.minimum(after, 40) + P["tail"] / (1 + after) ** 2
    )
    before = np.array([steps(down + ROW_STEP[m], right + COLUMN_STEP[m]) for m in range(4)])
    ahead = np.array([down * ROW_STEP[m] + right * COLUMN_STEP[m] for m in range(4)])
    lateral = np.array([abs(down * COLUMN_STEP[m] + right * ROW_STEP[m]) for m in range(4)])
    toward = (before - now) * np.exp(-now / P["reach_len"])
    back = (lateral <= r) * (ahead < 0) * np.exp(-now / P["new_len"])
    cor = (lateral <= r) * (ahead > 0) * np.exp(-now / P["reach_len"])
    side = (abs(ahead) <= r) * np.exp(-now / P["reach_len"])
    doubt = max(1 - habits.trust, 1e-4)
    for name, row in (
        ("new", tables.NEWCOMER),
        ("kept", tables.KEPT_COURSE),
        ("turn", tables.TURNED),
    ):
        t = np.exp(
            habits.trust ** P["decoy"]
            * (
                P[name + "_toward"] * toward
                - P[name + "_back"] * back
                - P[name + "_side"] * side
                + P[name + "_cor"] * cor
            )
        )
        if name == "new":
            t = np.where((now == 0) | (before == 0), doubt, t)
        else:
            t = np.where((now == 0) & (before > 0), doubt, t)
        out[row : row + 4] = around_neighbour(torus, t)
    out[tables.NEWCOMER + NO_MOVE] = around_neighbour(torus, np.where(now == 0, doubt, 1.0)[None])
