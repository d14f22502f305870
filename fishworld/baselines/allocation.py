"""Allocating minds, with the tables that their policies need."""

import functools

import numpy as np
from numpy.typing import NDArray

from fishworld.baselines import tables
from fishworld.baselines.belief import Beliefs, padded_width
from fishworld.baselines.likelihood import (
    count_infotaxis_moves,
    likelihood_from_counts,
    pool_symmetries,
)
from fishworld.baselines.memory import (
    INFOTAXIS,
    NO_BELIEF,
    PLANNER,
    POLICY_RECORD,
    RANDOM,
    SOCIAL,
    PolicyStates,
    sensed_windows,
    words_in_row,
)
from fishworld.baselines.planner_tables import fill_planner_tables, habits
from fishworld.baselines.tables import OffsetMap
from fishworld.checks import fits_in_memory
from fishworld.grid.observation import observation_length
from fishworld.grid.settings import WorldSettings
from fishworld.grid.torus import N_MOVES, Torus
from fishworld.kernels.compiler import never_interpreted
from fishworld.kernels.streams import FITTING, streams_for

Codes = NDArray[np.uint8]


def torus_of(settings: WorldSettings) -> Torus:
    return Torus(*settings.shape, settings.sensor_range)


def holds_belief(policies: Codes) -> NDArray[np.bool_]:
    return np.isin(policies, (SOCIAL, PLANNER))


def _mapped_rows(torus: Torus, policies: Codes) -> int:
    return torus.rows if (policies != RANDOM).any() else 0


def bytes_for_memories(settings: WorldSettings, policies: Codes) -> int:
    torus = torus_of(settings)
    for_memory = POLICY_RECORD.itemsize + 4 * _mapped_rows(torus, policies) * words_in_row(torus)
    for_belief = 4 * torus.rows * padded_width(torus) + observation_length(torus.sensor_range)
    return len(policies) * for_memory + int(holds_belief(policies).sum()) * for_belief


def new_memories(
    settings: WorldSettings, policies: Codes, copies: int, *, with_tables: bool = True
) -> tuple[PolicyStates, Beliefs | None]:
    """`copies` groups of minds, each with these policy codes, and their beliefs if any has one."""
    n_memories, torus = copies * len(policies), torus_of(settings)
    fits_in_memory(
        f"the memories of {n_memories:,} fish", copies * bytes_for_memories(settings, policies)
    )
    records = np.zeros(n_memories, POLICY_RECORD)
    records["policy"] = np.tile(policies, copies)
    believers = holds_belief(records["policy"])
    records["belief"] = np.where(believers, believers.cumsum() - 1, NO_BELIEF)
    seen = np.zeros((n_memories, _mapped_rows(torus, policies), words_in_row(torus)), np.uint32)
    memories = PolicyStates(torus, records, seen, sensed_windows(torus))
    n_believers, n_cells = int(believers.sum()), torus.rows * padded_width(torus)
    if not n_believers:
        return memories, None
    return memories, Beliefs(
        cells=np.zeros((n_believers, n_cells), np.float32),
        scratch=np.zeros(n_cells, np.float32),
        last_seen=np.zeros((n_believers, observation_length(torus.sensor_range)), np.uint8),
        tables=_tables(settings, policies if with_tables else policies[:0]),
        habits=habits(settings),
    )


@functools.lru_cache(maxsize=16)
@never_interpreted
def infotaxis_likelihood(torus: Torus) -> OffsetMap:
    """The table that social fish use by default, fitted on demand with a fixed seed."""
    alone = WorldSettings((torus.rows, torus.columns), torus.sensor_range, n_fish=1)
    memories, _ = new_memories(alone, np.array([INFOTAXIS], np.uint8), 1)
    memories.records["stream"] = streams_for(FITTING, 0, 0, 1)
    counts = np.zeros((N_MOVES, torus.rows, torus.columns), np.int64)
    count_infotaxis_moves(memories, counts)
    likelihood = likelihood_from_counts(torus, pool_symmetries(counts))
    likelihood.flags.writeable = False
    return likelihood


def _tables(settings: WorldSettings, policies: Codes) -> NDArray[np.float32]:
    torus = torus_of(settings)
    n_tables = tables.N_TABLES if PLANNER in policies else N_MOVES
    result = np.zeros((n_tables, tables.table_length(torus)), np.float32)
    if SOCIAL in policies:
        given = settings.likelihood
        likelihood = infotaxis_likelihood(torus) if given is None else given
        # Scaled to a mean near 1, so that a product of many does not drift towards underflow.
        scaled = tables.around_neighbour(torus, N_MOVES * likelihood)
        result[tables.SOCIAL_MOVE : tables.SOCIAL_MOVE + N_MOVES] = scaled
    if PLANNER in policies:
        fill_planner_tables(torus, settings, result)
    return result
